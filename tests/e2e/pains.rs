//! End-to-end tests of pains.
