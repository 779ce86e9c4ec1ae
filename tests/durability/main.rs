//! That no acknowledged write is lost.
