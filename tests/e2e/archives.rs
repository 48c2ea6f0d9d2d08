//! End-to-end tests of archives.
