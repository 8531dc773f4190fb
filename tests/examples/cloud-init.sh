# cloud-init, given the example as its user data, leaves a minion that answers its master.
serve_packages
start_master 'auto_accept: true'
echo 'datasource_list: [NoCloud]
network: {config: disabled}
locale: false
ssh_genkeytypes: []
warnings: {dsid_missing_source: "off"}
apt: {preserve_sources_list: true}' >/etc/cloud/cloud.cfg.d/99-test.cfg
# Otherwise apt would try a mirror, which this root cannot reach.
: >/etc/apt/sources.list
seed=/var/lib/cloud/seed/nocloud
install -D examples/provisioning/cloud-config.yaml $seed/user-data
echo '{instance-id: test, local-hostname: web01}' >$seed/meta-data

cloud-init schema --config-file $seed/user-data
cloud-init init --local
cloud-init init
cloud-init modules --mode config
cloud-init modules --mode final
eventually answers_the_master web01
