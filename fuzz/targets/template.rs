#![no_main]

gpufile_fuzz::target!(template);
