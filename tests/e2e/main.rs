//! End-to-end tests, against a real Docker engine in the lab.

mod lab;
mod support;
