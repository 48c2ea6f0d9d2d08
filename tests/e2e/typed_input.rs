//! End-to-end tests of typed input.
