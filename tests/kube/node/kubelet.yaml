apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
clusterDNS: [10.77.0.1]
makeIPTablesUtilChains: false
# Emulation is slow, so as little as possible goes on in the background.
localStorageCapacityIsolation: false
evictionHard: {}
imageGCHighThresholdPercent: 100
runtimeRequestTimeout: 15m
volumeStatsAggPeriod: 1h
