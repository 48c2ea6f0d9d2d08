variable "IMAGE" {
  default = "matrix"
}

target "default" {
  name       = variant
  matrix     = { variant = ["cpu", "cu100", "cu101", "cu102", "cu110", "cu112"] }
  dockerfile = "gpufile.yaml"
  target     = variant
  tags       = ["${IMAGE}:${variant}"]
}
