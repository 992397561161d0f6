# shellcheck shell=bash
# Points this master's admin credentials at the new endpoint.
for config in /etc/kubernetes/super-admin.conf "$ADMIN"; do
  [[ ! -f $config || $(server_of "$config") == "$API_URL" ]] || repoint "$config"
done
