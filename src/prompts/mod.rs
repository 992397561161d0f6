//! The wizard. It returns a config, and never installs.
