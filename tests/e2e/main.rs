//! End-to-end tests, against a real Docker engine in the lab.

mod caching;
mod differential;
mod dockerfile_parity;
mod dockerfile_recipes;
mod dockerfile_replacements;
mod lab;
mod listing;
mod mistakes;
mod rdma;
mod rebuilds;
mod recipes;
mod support;
