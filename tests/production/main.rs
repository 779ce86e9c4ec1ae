//! Access, limits, memory and what operators see.
