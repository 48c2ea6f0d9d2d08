#!/bin/bash
# Builds a layer in $1 that holds the test CA and makes it the system's trust store.
set -euo pipefail

cd "$1"
mkdir -p etc/lab etc/ssl/certs
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
    -subj '/CN=gpufile lab CA' -addext keyUsage=critical,keyCertSign \
    -keyout etc/lab/ca.key -out etc/lab/ca.pem
cp etc/lab/ca.pem etc/ssl/certs/ca-certificates.crt
