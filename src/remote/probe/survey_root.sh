# shellcheck shell=sh
exec 2>/dev/null
echo @root
read -r uuid </sys/class/dmi/id/product_uuid && echo "$uuid"
