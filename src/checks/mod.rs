//! Preflight: pure functions from the config and the facts to findings.
