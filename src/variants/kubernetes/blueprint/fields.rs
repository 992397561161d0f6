//! The fields of kubeadm's, the kubelet's and kube-proxy's configs, as of Kubernetes 1.34.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::shape::Shape::{self, Any, Closed, Flag, List, Map, OneOf, Open, Tested, Text, Whole};
use crate::config::Value;

const COUNT: Shape = Whole(0, i64::MAX);
const SIGNED: Shape = Whole(-1, i64::MAX);
const PORT: Shape = Whole(0, 65_535);
const DURATION: Shape = Tested(is_duration, "a length of time, such as 30s or 1h30m");
const NUMBER: Shape = Tested(|value| matches!(value, Value::Number(_)), "a number");
const TEXTS: Shape = List(&Text);
const OBJECT: Shape = Map(&Any);

const ARGUMENTS: Shape = List(&Closed(&[("name value", &Text)], &["name"]));
const VOLUMES: Shape = List(&Closed(
    &[("name hostPath mountPath pathType", &Text), ("readOnly", &Flag)],
    &["name", "hostPath", "mountPath"],
));
const ENVIRONMENT: Shape =
    List(&Closed(&[("name value", &Text), ("valueFrom", &OBJECT)], &["name"]));
const COMPONENT: Shape =
    Open(&[("extraArgs", &ARGUMENTS), ("extraVolumes", &VOLUMES), ("extraEnvs", &ENVIRONMENT)]);
const API_SERVER: Shape = Open(&[
    ("extraArgs", &ARGUMENTS),
    ("extraVolumes", &VOLUMES),
    ("extraEnvs", &ENVIRONMENT),
    ("certSANs", &TEXTS),
]);
const LOCAL_ETCD: Shape = Open(&[
    ("imageRepository imageTag dataDir", &Text),
    ("extraArgs", &ARGUMENTS),
    ("extraEnvs", &ENVIRONMENT),
    ("serverCertSANs peerCertSANs", &TEXTS),
]);
const REGISTRATION: Shape = Open(&[
    ("name criSocket imagePullPolicy", &Text),
    ("taints", &List(&OBJECT)),
    ("kubeletExtraArgs", &ARGUMENTS),
    ("ignorePreflightErrors", &TEXTS),
    ("imagePullSerial", &Flag),
]);

pub(super) const CLUSTER: Shape = Open(&[
    (
        "apiVersion kind kubernetesVersion controlPlaneEndpoint certificatesDir imageRepository
         clusterName encryptionAlgorithm",
        &Text,
    ),
    ("certificateValidityPeriod caCertificateValidityPeriod", &DURATION),
    ("apiServer", &API_SERVER),
    ("controllerManager scheduler", &COMPONENT),
    ("etcd", &Open(&[("local", &LOCAL_ETCD), ("external", &OBJECT)])),
    ("networking", &Open(&[("serviceSubnet podSubnet dnsDomain", &Text)])),
    ("dns", &Open(&[("imageRepository imageTag", &Text), ("disabled", &Flag)])),
    ("proxy", &Open(&[("disabled", &Flag)])),
    ("featureGates", &Map(&Flag)),
]);

pub(super) const INIT: Shape = Open(&[
    ("apiVersion kind certificateKey", &Text),
    ("bootstrapTokens", &List(&OBJECT)),
    ("dryRun", &Flag),
    ("nodeRegistration", &REGISTRATION),
    ("localAPIEndpoint patches timeouts", &OBJECT),
    ("skipPhases", &TEXTS),
]);

pub(super) const JOIN: Shape = Open(&[
    ("apiVersion kind caCertPath", &Text),
    ("dryRun", &Flag),
    ("nodeRegistration", &REGISTRATION),
    ("discovery controlPlane patches timeouts", &OBJECT),
    ("skipPhases", &TEXTS),
]);

pub(super) const UPGRADE: Shape =
    Open(&[("apiVersion kind", &Text), ("apply diff node plan timeouts", &OBJECT)]);

pub(super) const KUBELET: Shape = Open(&[
    (
        "apiVersion kind address cgroupDriver cgroupRoot clusterDomain
         configMapAndSecretChangeDetectionStrategy containerLogMaxSize containerRuntimeEndpoint
         cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy
         imageServiceEndpoint contentType kubeReservedCgroup kubeletCgroups memoryManagerPolicy
         podCIDR podLogsDir providerID reservedSystemCPUs resolvConf showHiddenMetricsForVersion
         staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile tlsMinVersion
         tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir",
        &Text,
    ),
    (
        "cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach
         enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer
         enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn
         kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains
         mergeDefaultEvictionSettings protectKernelDefaults registerNode rotateCertificates runOnce
         seccompDefault serializeImagePulls serverTLSBootstrap singleProcessOOMKill",
        &Flag,
    ),
    (
        "containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS iptablesDropBit
         iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods
         nodeLeaseDurationSeconds podsPerCore registryBurst registryPullQPS",
        &COUNT,
    ),
    ("evictionMaxPodGracePeriod nodeStatusMaxImages podPidsLimit", &SIGNED),
    ("port readOnlyPort healthzPort", &PORT),
    ("imageGCHighThresholdPercent imageGCLowThresholdPercent", &Whole(0, 100)),
    ("oomScoreAdj", &Whole(-1000, 1000)),
    ("memoryThrottlingFactor", &NUMBER),
    (
        "containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod
         evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency imageMaximumGCAge
         imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency
         runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
         streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod",
        &DURATION,
    ),
    (
        "allowedUnsafeSysctls clusterDNS enforceNodeAllocatable
         preloadedImagesVerificationAllowlist tlsCipherSuites",
        &TEXTS,
    ),
    ("registerWithTaints reservedMemory shutdownGracePeriodByPodPriority", &List(&OBJECT)),
    (
        "cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft
         evictionSoftGracePeriod kubeReserved qosReserved systemReserved
         topologyManagerPolicyOptions",
        &Map(&Text),
    ),
    ("featureGates", &Map(&Flag)),
    (
        "authentication authorization crashLoopBackOff logging memorySwap staticPodURLHeader
         tracing userNamespaces",
        &OBJECT,
    ),
]);

pub(super) const PROXY: Shape = Open(&[
    (
        "apiVersion kind bindAddress clusterCIDR detectLocalMode healthzBindAddress
         hostnameOverride metricsBindAddress portRange showHiddenMetricsForVersion",
        &Text,
    ),
    ("mode", &OneOf(&["iptables", "ipvs", "nftables", ""])),
    ("bindAddressHardFail enableProfiling windowsRunAsService", &Flag),
    ("oomScoreAdj", &Whole(-1000, 1000)),
    ("configSyncPeriod", &DURATION),
    ("nodePortAddresses", &TEXTS),
    ("featureGates", &Map(&Flag)),
    ("clientConnection conntrack detectLocal iptables ipvs logging nftables winkernel", &OBJECT),
]);

fn is_duration(value: &Value) -> bool {
    static DURATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^-?(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$").expect("it is a constant")
    });
    matches!(value, Value::Text(text) if DURATION.is_match(text))
}
