//! End-to-end tests, against a real Docker engine in the lab.

mod air_gap;
mod caching;
mod clusters;
mod contexts;
mod differential;
mod dockerfile_parity;
mod dockerfile_recipes;
mod dockerfile_replacements;
mod install;
mod lab;
mod listing;
mod locking;
mod mirrors;
mod mistakes;
mod options;
mod rdma;
mod rebuilds;
mod recipes;
mod reproducible;
mod sbom;
mod support;
mod trust;
mod verify;
