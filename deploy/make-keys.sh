#!/bin/sh
# Make one key and a self-signed certificate for a cluster. Whoever holds the key can run code on it.
set -eu
folder=${1:?Usage: make-keys.sh FOLDER}
umask 077
mkdir -p "$folder"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 -subj /CN=bigkpca \
    -keyout "$folder/key.pem" -out "$folder/cert.pem"
