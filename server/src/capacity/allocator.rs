//! mimalloc, with a count of the bytes in use. This is the project's only `unsafe`.

#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout},
    cell::Cell,
    sync::atomic::{AtomicIsize, Ordering::Relaxed},
};

use mimalloc::MiMalloc;

/// A thread counts by itself up to this much, so that most allocations touch nothing shared.
const UNREPORTED_BYTES: isize = 32 << 10;

static BYTES: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static UNREPORTED: Cell<isize> = const { Cell::new(0) };
    /// 0 until `LAST_REPORT` is in place, and again after it has run.
    static ALLOWANCE: Cell<isize> = const { Cell::new(0) };
    static LAST_REPORT: LastReport = const { LastReport };
}

/// Reports as its thread ends, so that the count does not drift as threads come and go.
struct LastReport;

impl Drop for LastReport {
    fn drop(&mut self) {
        ALLOWANCE.set(0);
        BYTES.fetch_add(UNREPORTED.take(), Relaxed);
    }
}

/// The global allocator under which the memory limit sees all that the server holds.
pub struct Allocator;

#[inline]
fn count(bytes: isize) {
    UNREPORTED.set(UNREPORTED.get() + bytes);
    if UNREPORTED.get().abs() > ALLOWANCE.get() {
        report();
    }
}

#[cold]
fn report() {
    BYTES.fetch_add(UNREPORTED.take(), Relaxed);
    if LAST_REPORT.try_with(|_| ()).is_ok() {
        ALLOWANCE.set(UNREPORTED_BYTES);
    }
}

#[inline]
pub(super) fn allocated_bytes() -> usize {
    BYTES.load(Relaxed).max(0) as usize
}

// SAFETY: each method passes its arguments to `MiMalloc` unchanged, under the same contract, and
// returns its result. Counting never unwinds, and the standard library promises that thread-locals
// do not call the global allocator. A failed allocation is counted too, but it ends the process.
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
