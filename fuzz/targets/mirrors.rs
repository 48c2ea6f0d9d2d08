#![no_main]

gpufile_fuzz::target!(mirrors);
