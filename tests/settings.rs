//! The built-in variant's settings, pools, files and add-ons, before any host is asked.

mod common;

use common::Sandbox;
use serde_json::{Value, json};

const HOSTS: &str =
    "  hosts: [{connect_to: m, roles: [master, node]}, {connect_to: n, roles: node}]\n";
/// That of the first variable in a [`config`].
const LINE: u64 = 5;

fn config(variant: &str, deployment: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(&format!(
        "version: v2\nvariant: {variant}\n\ndeployment:\n{deployment}"
    ));
    sandbox.write("there.yml", "{}");
    sandbox
}

fn findings(sandbox: &Sandbox) -> Vec<Value> {
    let report = sandbox.run(&["validate", "--format", "json"]).json();
    let all = report["findings"].as_array().unwrap().iter();
    // These are about the release, and one depends on the day.
    all.filter(|finding| finding["id"] != "end-of-life" && finding["id"] != "assumed-version")
        .cloned()
        .collect()
}

#[test]
fn each_mistake_is_found_at_its_line_with_what_to_try() {
    for (variable, expected, advice) in [
        ("kube_network_plugin: calico", "warning mistyped-key", "`kube_network`"),
        ("taints: ['a=b:NoSchedule']", "warning mistyped-key", "`node_taints`"),
        ("my_own: 1", "warning unread-variable", "remove it"),
        ("kubelet_config: {maxPod: 200}", "warning unknown-field", "`maxPods`"),
        ("kubelet_config: {maxPods: '200'}", "error bad-value", "quotes"),
        ("containerd_config: !vault x", "error bad-value", "a vault holds text"),
        ("kubelet_config: 5", "error bad-value", "a map"),
        ("kubeadm_cluster_config: {apiserver: {}}", "warning unknown-field", "`apiServer`"),
        (
            "kubeadm_cluster_config: {apiServer: {extraArgs: {v: '2'}}}",
            "error bad-value",
            "{name: v",
        ),
        ("kube_proxy_config: {mode: ipv}", "error bad-value", "`ipvs`"),
        ("kube_api_port: 70000", "error bad-value", "65535"),
        ("containerd_registries: [a]", "error bad-value", "a map"),
        ("node_taints: ['gpu=true']", "error bad-taint", "NoSchedule"),
        ("kube_files: [{src: gone.yml, dest: /etc/a}]", "error missing-file", "gone.yml"),
        ("kube_files: [{src: there.yml, dest: etc/a}]", "error bad-value", "absolute"),
        (
            "kube_files: [{src: there.yml, dest: /etc/kubernetes/pki/ca.key}]",
            "error bad-value",
            "another `dest`",
        ),
        (
            "kube_files: [{src: there.yml, dest: /etc/a, roles: [mastr]}]",
            "error unknown-role",
            "`master`",
        ),
        ("kube_addons: {a: b}", "error bad-value", "a list"),
        ("kube_addons: [there.yml]", "error bad-value", "a map"),
        ("kube_addons: [{name: a}]", "error bad-addon", "neither"),
        ("kube_addons: [{name: A_b, manifest: there.yml}]", "error bad-value", "small letters"),
        ("kube_addons: [{name: a, manifest: gone}]", "error missing-file", "gone"),
        ("kube_addons: [{name: a, manifest: '{{ x }}'}]", "error bad-addon", "plain text"),
        (
            "kube_addons: [{name: a, manifest: there.yml, values: {}}]",
            "error bad-addon",
            "for a chart",
        ),
        (
            "kube_addons: [{name: a, manifest: there.yml, namspace: b}]",
            "error unknown-field",
            "`namespace`",
        ),
        (
            "kube_addons: [{name: a, manifest: there.yml}, {name: a, manifest: there.yml}]",
            "error bad-addon",
            "twice",
        ),
        (
            "kube_addons: [{name: a, chart: stable/a, version: 1.0.0}]",
            "error bad-addon",
            "`repository`",
        ),
        (
            "kube_addons: [{name: a, chart: 'oci://charts.test/a'}]",
            "warning unpinned-chart",
            "`version`",
        ),
        (
            "kube_addons: [{name: a, chart: 'https://me:pw@charts.test/a.tgz'}]",
            "error bad-addon",
            "login",
        ),
        ("kube_network: calco", "error bad-pod-network", "`calico`"),
    ] {
        let found = findings(&config("kubernetes", &format!("  {variable}\n{HOSTS}")));
        let [finding] = &found[..] else { panic!("{variable}: {found:?}") };
        let kind = format!("{} {}", finding["severity"], finding["id"]).replace('"', "");
        assert_eq!((kind.as_str(), finding["line"].as_u64()), (expected, Some(LINE)), "{variable}");
        assert!(finding.to_string().contains(advice), "{variable}: {finding}");
    }
}

#[test]
fn a_pasted_setting_is_obeyed_or_refused_with_the_key_to_use() {
    let cluster = |text: &str| format!("kubeadm_cluster_config: {{{text}}}");
    let flag = |name: &str, value: &str| {
        cluster(&format!("apiServer: {{extraArgs: [{{name: '{name}', value: '{value}'}}]}}"))
    };
    let plugin =
        |name: &str, text: &str| format!("containerd_config: {{plugins: {{{name}: {{{text}}}}}}}");
    let cri = |text: &str| plugin("io.containerd.grpc.v1.cri", text);
    let join = |text: &str| format!("kubeadm_join_config: {{{text}}}");
    let node_ip = "nodeRegistration: {kubeletExtraArgs: [{name: node-ip, value: 192.0.2.9}]}";
    let refused = [
        (cluster("kubernetesVersion: v1.30.0"), "second-source", "`variant_version`"),
        (cluster("controlPlaneEndpoint: 'a.test:6443'"), "second-source", "`kube_api_host`"),
        (cluster("networking: {podSubnet: 10.9.0.0/16}"), "second-source", "`pod_cidr`"),
        (cluster("networking: {serviceSubnet: 10.9.0.0/16}"), "second-source", "`service_cidr`"),
        (cluster("certificatesDir: /srv/pki"), "second-source", "remove it"),
        (cluster("etcd: {external: {endpoints: [a]}}"), "breaks-cluster", "remove it"),
        (cluster("apiVersion: kubeadm.k8s.io/v1beta3"), "api-version", "v1beta4"),
        (cluster("kind: InitConfiguration"), "api-version", "`kubeadm_init_config`"),
        (flag("anonymous-auth", "false"), "breaks-cluster", "`authentication-config`"),
        (flag("audit-policy-file", "/srv/a.yml"), "breaks-cluster", "extraVolumes"),
        (flag("--profiling", "false"), "breaks-cluster", "`profiling`"),
        (flag("secure-port", "443"), "second-source", "`kube_api_port`"),
        (join("nodeRegistration: {name: first}"), "second-source", "`hostname`"),
        (join(node_ip), "second-source", "`ip`"),
        (join("nodeRegistration: {criSocket: /run/crio.sock}"), "second-source", "containerd"),
        (join("discovery: {bootstrapToken: {token: a}}"), "second-source", "remove it"),
        ("containerd_config: {version: 3}".into(), "containerd-layout", "io.containerd.grpc"),
        ("containerd_config: {disabled_plugins: [cri]}".into(), "containerd-layout", "remove it"),
        (plugin("io.containerd.cri.v1.runtime", "a: 1"), "containerd-layout", "io.containerd.grpc"),
        (plugin("cri", "a: 1"), "containerd-layout", "io.containerd.grpc"),
        (
            cri("registry: {mirrors: {docker.io: {endpoint: ['https://a.test']}}}"),
            "containerd-layout",
            "containerd_registries",
        ),
        ("kubelet_config: {cgroupDriver: cgroupfs}".into(), "mismatched-settings", "SystemdCgroup"),
        (
            cri("containerd: {runtimes: {runc: {options: {SystemdCgroup: false}}}}"),
            "mismatched-settings",
            "cgroupDriver",
        ),
        ("kubelet_config: {serverTLSBootstrap: true}".into(), "unapproved-certificates", "approve"),
    ];
    for (variable, id, advice) in refused {
        let found = findings(&config("kubernetes", &format!("  {variable}\n{HOSTS}")));
        let [finding] = &found[..] else { panic!("{variable}: {found:?}") };
        assert_eq!([&finding["id"], &finding["line"]], [&json!(id), &json!(LINE)], "{variable}");
        assert!(finding.to_string().contains(advice), "{variable}: {finding}");
    }

    let obeyed = [
        cluster("apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration"),
        cluster("networking: {podSubnet: 10.244.0.0/16}, certificatesDir: /etc/kubernetes/pki"),
        join("nodeRegistration: {criSocket: 'unix:///var/run/containerd/containerd.sock'}"),
        "kubelet_config: {cgroupDriver: systemd, protectKernelDefaults: true}".into(),
        cri("registry: {config_path: ''}"),
    ];
    for variable in obeyed {
        let found = findings(&config("kubernetes", &format!("  {variable}\n{HOSTS}")));
        assert!(found.is_empty(), "{variable}: {found:?}");
    }
}

#[test]
fn the_examples_in_the_manual_have_no_finding() {
    let mut tried = 0;
    for page in ["settings", "add-ons", "recipes"] {
        let path = format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"));
        for block in std::fs::read_to_string(path).unwrap().split("```yaml\ndeployment:\n").skip(1)
        {
            let (block, _) = block.split_once("```").unwrap();
            let hosts = if block.contains("  hosts:") { "" } else { HOSTS };
            let sandbox = config("kubernetes", &format!("{block}{hosts}"));
            for file in ["audit.yml", "login-ca.pem", "encryption.yml", "manifests/policies/a.yml"]
            {
                sandbox.write(file, "{}");
            }
            assert_eq!(findings(&sandbox), [] as [Value; 0], "{block}");
            tried += 1;
        }
    }
    assert!(tried >= 10, "only {tried} examples were found");
}

const POOL: &str = "  kubelet_config: {maxPods: 150, podPidsLimit: 99}
  roles:
    gpu: {node_taints: ['gpu=true:NoSchedule'], kubelet_config: {maxPods: 40}}
  hosts:
    - {connect_to: m, roles: [master, node]}
    - {connect_to: g, roles: [node, gpu], kubelet_config: {podsPerCore: 2}}
";

#[test]
fn a_pool_is_merged_over_the_cluster() {
    let hosts = &config("kubernetes", POOL).inventory(&[])["_meta"]["hostvars"];
    assert_eq!(
        hosts["g"]["kubelet_config"],
        json!({"maxPods": 40, "podPidsLimit": 99, "podsPerCore": 2})
    );
    assert_eq!(hosts["m"]["kubelet_config"], json!({"maxPods": 150, "podPidsLimit": 99}));
    assert_eq!(hosts["g"]["kube_shared_kubelet_config"], hosts["m"]["kubelet_config"]);
}

#[test]
fn the_other_variants_get_the_taints_or_say_that_they_cannot() {
    let of_pool = |variant| config(variant, POOL).inventory(&[])["_meta"]["hostvars"]["g"].clone();
    assert_eq!(of_pool("kubespray")["node_taints"], json!(["gpu=true:NoSchedule"]));
    assert!(
        of_pool("k3s")["extra_agent_args"]
            .as_str()
            .unwrap()
            .contains("--node-taint gpu=true:NoSchedule")
    );
    assert!(
        findings(&config("origin", POOL))
            .iter()
            .any(|found| found.to_string().contains("node_taints"))
    );
}
