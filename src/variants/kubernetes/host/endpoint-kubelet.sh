# shellcheck shell=bash
# Points the kubelet at the new endpoint, once this host reaches it. Containers keep running.
retry 120 api_ready "$API_URL" || die "this host cannot reach $API_URL"
# A master's components stay with its own API server.
for name in kubelet controller-manager scheduler; do
  config=/etc/kubernetes/$name.conf
  [[ -f $config ]] || continue
  server=$(server_of $config)
  if [[ $server == "$API_URL" ]] || { $MASTER && [[ $server == "$OWN_API" ]]; }; then continue; fi
  [[ $name != kubelet ]] || mark kubelet.service stale
  repoint $config
done
if applied kubelet.service stale; then
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
fi
