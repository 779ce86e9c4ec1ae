//! What docs/durability.md promises, tried against crashes, damage and failing disks.

mod backup;
mod damage;
mod directory;
mod faults;
mod fixture;
mod harness;
mod kill;
mod repair;
mod replay;
mod replica;
mod snapshots;
mod space;
mod syncing;
