# shellcheck shell=bash
# Prints each name and address of CERTIFICATE.
openssl x509 -noout -ext subjectAltName <<<"$CERTIFICATE" | grep -oE '(DNS|IP Address):[^, ]+' | cut -d: -f2-
