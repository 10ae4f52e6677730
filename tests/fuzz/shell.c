/* Shell text, through the parser, the launchers and the rules. */
#include "policy/parse.h"
#include "steer/evidence.h"
#include "steer/review.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct command_rules rules;
    if (!rules.count) {
        struct error err;
        cleanup_policy struct policy *policy = policy_parse(
            "{\"commands\": {\"deny\": [\"curl -X PUT\", \"git push -f\", \"pip install\"], "
            "\"ask\": [\"rm -r\", \"npm i -g\", \"x y -abcdef\"], \"allow\": [\"make all\"], "
            "\"otherwise\": \"ask\"}}",
            &err);
        rules = RULES_INIT;
        if (!policy || rules_from_policy(&rules, policy, &err) < 0)
            abort();
    }
    cleanup_free char *text = xstrndup((const char *)data, size);
    cleanup_review struct review review = { 0 };
    review_text(&review, &rules, rules.workspace, text);

    /* What the hook stops, the supervisor must be able to confirm; and it must survive anything. */
    const struct review_item *worst = review_worst(&review);
    cleanup_free char *target = NULL;
    if (worst && worst->decision == POLICY_DENY && size < 200 &&
        !evidence_confirm(&rules, buf_cursor(&review.evidence), &target))
        abort();
    cleanup_free char *other = NULL;
    evidence_confirm(&rules, cursor_of(data, size), &other);
    return 0;
}
