#![no_main]

gpufile_fuzz::target!(image_name);
