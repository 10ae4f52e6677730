#!/usr/bin/env bats
# once
# The kubernetes tier against a real API server that has no node; tier_kubernetes_node.bats has one.

load common
load tier_kubernetes

setup_file() {
    has_kubernetes || return 0
    /mnt/source/tests/kube/cluster api "$CLUSTER"
}

teardown_file() { stop_cluster; }

setup() {
    common_setup
    kubernetes_setup
}

# As the user, who has only riegel's Role. For a Job, Pod Security only warns.
submit() { kubectl create --dry-run=server --warnings-as-errors --output name --filename -; }

with_pod() {
    jq '.items += [.items[0].spec.template + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "a"]'
}

refused() {
    run -125 timeout 300 riegel run "$@" -- touch started </dev/null
    same "$(objects)" ''
}

job_exists() { [[ $(objects) == *job.batch/* ]]; }

@test "the manifests are admitted under restricted, and a weaker Pod is not" {
    riegel run --dry-run --set limits.memory=1G --set limits.cpus=1.5 -- true | with_pod >../all
    run -0 submit <../all
    same "$(cut -d / -f 1 <<<"$output" | sort | uniq -c | xargs)" \
        '1 configmap 1 job.batch 3 networkpolicy.networking.k8s.io 3 pod'
    same "$(jq -c '.items[-1].spec.containers[0].resources.limits' ../all)" \
        '{"memory":"1073741824","cpu":"1500m"}'
    same "$(jq -c '[.items[] | select(.kind == "Pod").spec.automountServiceAccountToken]' ../all)" \
        '[false,false,false]'

    run -1 submit < <(jq '.items[-1] | del(.spec.containers[0].securityContext.capabilities)' ../all)
    has "$output" 'violates PodSecurity "restricted'
}

@test "--dry-run needs no kubectl and makes nothing" {
    local before
    before=$(find "$SCRATCH" | sort)
    run -0 --separate-stderr env PATH=/mnt/build riegel --dry-run --timeout 1h \
        --set kubernetes.runtime_class=kata claude
    same "$(jq -c '.items[0].spec | [.activeDeadlineSeconds, .backoffLimit,
                   .template.spec.runtimeClassName]' <<<"$output")" '[5100,0,"kata"]'
    same "$(find "$SCRATCH" | sort)" "$before"
}

@test "a folder's name stays a name in the Pod's command" {
    mkdir -p '../a $(HOME)' ../b:c
    run -0 --separate-stderr riegel run -C '../a $(HOME)' --dry-run -- true
    has "$(jq -r '.items[0].spec.template.spec.initContainers[0].command[]' <<<"$output")" \
        "$HOME/a \$\$(HOME)"
    refused -C ../b:c
    has "$output" 'a Pod cannot mount'
}

@test "what a Pod cannot have is refused by name" {
    mkdir ../data
    local -A keys=(
        ["--read $HOME/data"]=files.read ["--write $HOME/data"]=files.write
        ['--forward 5432']=network.forward ['--publish 3000']=network.publish
        ['--sign']=git.sign ['--set limits.processes=99']=limits.processes
        ['--set network.sockets=/run/x.sock']=network.sockets
        ['--set commands.deny=curl']=commands.deny ['--net localhost:8080']='network.allow localhost'
        ['--mode direct']=workspace.mode ['--mode read-only']=workspace.mode
    )
    for options in "${!keys[@]}"; do
        # shellcheck disable=SC2086 # A flag and its value.
        run -125 riegel run $options -- true
        has "$output" "the kubernetes tier cannot enforce ${keys[$options]}"
    done
    same "$(objects)" ''
}

@test "a missing image, kubectl or context is refused with its remedy" {
    run -125 env PATH=/mnt/build riegel run -- true
    has "$output" 'install kubectl'
    refused --set kubernetes.context=nowhere
    has "$output" 'kubectl config get-contexts'
    refused --set kubernetes.namespace=kube-system
    has "$output" 'kubernetes-role.yaml'
    user_policy <<<'{ "tier": "kubernetes" }'
    refused
    has "$output" '--image REF'
    refused --image any
    has "$output" 'kubernetes.riegel_image'
}

@test "doctor names the context" {
    has "$(riegel doctor --json | jq -r '.checks[] | select(.name == "tier kubernetes").detail')" \
        'the context test'
}

@test "neither kubectl nor its configuration is taken from where a cell can write" {
    mkdir bin
    printf '#!/bin/sh\ntouch %s\n' "$SCRATCH/ran" >bin/kubectl
    chmod +x bin/kubectl
    cp ~/.kube/config config
    KUBECONFIG=$WS/config PATH=$WS/bin:$PATH run -125 riegel run -- true
    has "$output" 'is where a cell can write'
    KUBECONFIG=config run -125 riegel run -- true
    has "$output" 'not an absolute path'
    [[ ! -e $SCRATCH/ran ]]

    cp -r bin "$SCRATCH"
    PATH=$SCRATCH/bin:$PATH run -125 riegel run -- true
    [[ -e $SCRATCH/ran ]]
}

@test "another NetworkPolicy that would open a way for the agent is refused" {
    admin create --filename - <<<'{ "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
        "metadata": { "name": "all-out" }, "spec": { "podSelector": {}, "egress": [{}] } }'
    run -125 timeout 300 riegel run -- true
    admin delete networkpolicy all-out
    has "$output" "the NetworkPolicy 'all-out' would open a way past the gateway"
    same "$(objects)" ''
}

@test "the agent's policy admits nobody, and leads only to the gateway" {
    run -0 --separate-stderr riegel run --dry-run -- true
    same "$(jq -c '.items[] | select(.kind == "NetworkPolicy").spec
        | select(.podSelector.matchLabels."riegel/role" == "agent")
        | [.policyTypes, .ingress, [.egress[].to[].podSelector.matchLabels."riegel/role"]]' <<<"$output")" \
        '[["Ingress","Egress"],[],["gateway"]]'
}

# Last, since there is no garbage collector here to remove what the Job owned.
@test "everything belongs to the Job, which an interrupted start deletes" {
    start riegel run -- true 2>../said
    local run=$! status=0 job
    has_decoy() { [[ $(objects) == *pod/*-decoy* ]]; }
    eventually has_decoy
    job=$(admin get jobs --output 'jsonpath={.items[0].metadata.uid}')
    same "$(admin get pods,networkpolicies,configmaps --output json |
        jq -r '.items[].metadata.ownerReferences[0].uid' | uniq -c | xargs)" "5 $job"
    job_exists
    kill "$run"
    wait "$run" || status=$?
    same "$status" 125
    has "$(<../said)" 'the start was interrupted'
    run ! job_exists
}
