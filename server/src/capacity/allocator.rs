//! mimalloc, with a count of the bytes in use. This is the project's only `unsafe`.

#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout},
    cell::Cell,
    sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed},
};

use mimalloc::MiMalloc;

/// Threads count apart, so that allocating on one core does not slow another.
const TALLIES: usize = 16;

#[repr(align(128))]
struct Tally(AtomicIsize);

static BYTES: [Tally; TALLIES] = [const { Tally(AtomicIsize::new(0)) }; TALLIES];
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    // Constant and without a destructor, so using it never allocates and never fails.
    static TALLY: Cell<Option<&'static Tally>> = const { Cell::new(None) };
}

/// The global allocator under which the memory limit sees all that the server holds.
pub struct Allocator;

#[inline]
fn count(bytes: isize) {
    let tally = TALLY.get().unwrap_or_else(|| {
        let tally = &BYTES[THREADS.fetch_add(1, Relaxed) % TALLIES];
        TALLY.set(Some(tally));
        tally
    });
    tally.0.fetch_add(bytes, Relaxed);
}

pub(super) fn allocated_bytes() -> usize {
    BYTES.iter().map(|tally| tally.0.load(Relaxed)).sum::<isize>().max(0) as usize
}

// SAFETY: each method passes its arguments to `MiMalloc` unchanged, under the same contract, and
// returns its result. Counting neither allocates nor unwinds. A failed allocation is counted too,
// which does not matter, as it ends the process.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size as isize - layout.size() as isize);
        unsafe { MiMalloc.realloc(pointer, layout, new_size) }
    }
}
