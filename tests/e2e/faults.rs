//! End-to-end tests of faults.
