# shellcheck shell=bash
store_proxy
