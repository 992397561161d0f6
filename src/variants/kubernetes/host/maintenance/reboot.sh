# shellcheck shell=bash
# A shutdown would stop the API server, etcd and the network in any order, and fail the requests under way.
stop_serving
shutdown -r now || { systemctl start kubelet.service && exit 1; }
