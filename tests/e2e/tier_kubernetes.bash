# shellcheck shell=bash
# What the tests of the kubernetes tier share. The cluster is tests/kube/cluster.

CLUSTER=${CLUSTER:-/tmp/cluster}
PATH=$PATH:/mnt/tools/kubernetes/bin

# Each test skips by itself: bats 1.8 counts a skip in setup_file as a failure.
has_kubernetes() { [[ -x /mnt/tools/kubernetes/bin/kube-apiserver ]]; }

admin() { kubectl --kubeconfig "$CLUSTER/admin.conf" --cache-dir "$CLUSTER/cache" "$@"; }

# Adds the tier and its images to the user's policy, and gives them an account with riegel's Role.
kubernetes_setup() {
    has_kubernetes || skip "Kubernetes is not installed: tests/needs/kubernetes.sh needs micromamba"
    install -D "$CLUSTER/user.conf" ~/.kube/config
    riegel policy add tier kubernetes
    riegel policy add image riegel.test/agent:1
    riegel policy add kubernetes.riegel_image riegel.test/riegel:1
}

stop_cluster() { [[ ! -e $CLUSTER/pids ]] || xargs kill -KILL <"$CLUSTER/pids"; }

objects() { admin get jobs,pods,networkpolicies,configmaps --output name; }
