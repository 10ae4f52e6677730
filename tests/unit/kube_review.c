/* What riegel makes of a cluster's answers. */
#include "tier/kube_review.h"

#include "base/jsonc.h"
#include "base/text.h"

#include "unit.h"

static struct error err;

/* With ' for ". */
static json_t *parse(const char *format, const char *part)
{
    cleanup_strv struct strv halves = { 0 };
    strv_split(&halves, format, '%');
    cleanup_free char *text = double_quotes(strv_join(&halves, part));
    json_t *value = json_loads(text, 0, NULL);
    assert_non_null(value);
    return value;
}

static bool opens(const char *spec)
{
    cleanup_json json_t *list =
        parse("{'items': [{'metadata': {'name': 'p'}, 'spec': {%}}]}", spec);
    cleanup_json json_t *labels = kube_labels("1", KUBE_AGENT);
    return kube_review_policies(list, labels, &err) < 0;
}

#define WHERE(test) \
    "'egress': [{}], 'podSelector': {'matchExpressions': [{'key': 'riegel/role', " test "}]}"

TEST(a_policy_counts_if_it_selects_the_agent_and_allows_something)
{
    assert_true(opens("'podSelector': {}, 'egress': [{}]"));
    assert_true(opens("'podSelector': {}, 'ingress': [{}]"));
    assert_false(opens("'podSelector': {}, 'policyTypes': ['Egress']"));
    assert_true(opens("'egress': [{}], 'podSelector': {'matchLabels': {'riegel/role': 'agent'}}"));
    assert_false(opens("'egress': [{}], 'podSelector': {'matchLabels': {'app': 'web'}}"));
    assert_true(opens(WHERE("'operator': 'In', 'values': ['gateway', 'agent']")));
    assert_false(opens(WHERE("'operator': 'In', 'values': ['gateway']")));
    assert_true(opens(WHERE("'operator': 'NotIn', 'values': ['gateway']")));
    assert_false(opens(WHERE("'operator': 'NotIn', 'values': ['agent']")));
    assert_true(opens(WHERE("'operator': 'Exists'")));
    assert_false(opens(WHERE("'operator': 'DoesNotExist'")));
    assert_true(opens(WHERE("'operator': 'Unheard'")));
    assert_int_equal(kube_review_policies(json_null(), json_null(), &err), -1);
}

static int review_changed(const char *change)
{
    const struct strv none = { 0 };
    cleanup_json json_t *job = kube_job(&(struct kube_spec){
        .run_id = "1", .image = "a", .own_image = "b", .runtime_class = "kata", .folders = &none });
    cleanup_json json_t *pod = json_deep_copy(kube_get(job, "spec.template"));
    json_object_update_new(kube_get(pod, "spec"), parse("{%}", change));
    return kube_review_agent(pod, job, &err);
}

TEST(a_pod_that_the_cluster_has_added_to_is_refused)
{
    assert_int_equal(review_changed("'nodeName': 'n'"), 0);
    assert_int_equal(review_changed("'containers': [{}, {}]"), -1);
    assert_int_equal(review_changed("'volumes': [{}, {}, {}, {}]"), -1);
    assert_int_equal(review_changed("'automountServiceAccountToken': true"), -1);
    assert_int_equal(review_changed("'runtimeClassName': 'runc'"), -1);
    assert_non_null(strstr(err.message, "runtimeClassName"));
}

static void expect_start(const char *status, int result, const char *words)
{
    cleanup_json json_t *pod = parse("{'status': {%}}", status);
    assert_int_equal(kube_review_start(pod, &err), result);
    assert_non_null(strstr(err.message, words));
}

TEST(a_pod_that_cannot_start_says_why)
{
    expect_start("'phase': 'Running', 'podIPs': [{}]", 1, "");
    expect_start("'phase': 'Running'", 0, "pending");
    expect_start("'conditions': [{'reason': 'Unschedulable', 'message': 'no cpu'}]", 0, "no cpu");
    expect_start("'containerStatuses': [{'state': {'waiting': {'reason': 'ErrImagePull'}}}]", 0,
                 "ErrImagePull");
    expect_start("'containerStatuses': [{'state': {'waiting': {'reason': 'ImagePullBackOff'}}}]",
                 -1, "ImagePullBackOff");
    expect_start("'initContainerStatuses': [{'state': {'terminated': {'exitCode': 125, "
                 "'message': 'cannot copy'}}}]",
                 -1, "cannot copy");
    expect_start("'phase': 'Failed', 'reason': 'SysctlForbidden'", -1, "SysctlForbidden");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_counts_if_it_selects_the_agent_and_allows_something),
        cmocka_unit_test(a_pod_that_the_cluster_has_added_to_is_refused),
        cmocka_unit_test(a_pod_that_cannot_start_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
