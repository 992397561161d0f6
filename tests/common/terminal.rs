//! Drives the binary through a real pseudo-terminal.
