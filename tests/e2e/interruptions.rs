//! End-to-end tests of interruptions.
