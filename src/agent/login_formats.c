/* How Claude Code and Codex store their tokens, and how their vendors renew them. */
#include "agent/document.h"
#include "agent/login.h"

#include <time.h>

/* Public: every copy of the agent names itself so. */
#define CLAUDE_CLIENT "9d1c250a-e61b-44d9-88ed-5944d1962f5e"
#define CODEX_CLIENT "app_EMoamEEZ73f0CkXaXp7hrann"

enum { USUAL_LIFETIME_S = 3600, LONGEST_LIFETIME_S = 366 * 86400 };

static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

json_t *login_jwt_claims(const char *token)
{
    const char *dot = token ? strchr(token, '.') : NULL;
    if (!dot)
        return NULL;
    cleanup_buf struct buf claims = BUF_INIT(1 << 20);
    uint32_t bits = 0;
    unsigned count = 0;
    for (const char *at = dot + 1, *digit; *at && (digit = strchr(base64url, *at)); at++) {
        bits = bits << 6 | (uint32_t)(digit - base64url);
        if ((count += 6) >= 8)
            buf_put_u8(&claims, (uint8_t)(bits >> (count -= 8)));
    }
    return json_loadb(buf_text(&claims), claims.length, 0, NULL);
}

static void put_base64url(struct buf *out, const char *text)
{
    uint32_t bits = 0;
    unsigned count = 0;
    for (; *text; text++) {
        bits = bits << 8 | (uint8_t)*text;
        for (count += 8; count >= 6;)
            buf_put_u8(out, (uint8_t)base64url[bits >> (count -= 6) & 63]);
    }
    if (count)
        buf_put_u8(out, (uint8_t)base64url[bits << (6 - count) & 63]);
}

char *login_jwt_make(json_t *claims, const char *signature)
{
    cleanup_free char *text = json_dumps(claims, JSON_COMPACT | JSON_SORT_KEYS);
    cleanup_buf struct buf token = BUF_INIT(1 << 20);
    put_base64url(&token, "{\"alg\":\"RS256\",\"typ\":\"JWT\"}");
    buf_put_u8(&token, '.');
    put_base64url(&token, text);
    buf_put_u8(&token, '.');
    put_base64url(&token, signature);
    return buf_take_text(&token);
}

static int64_t time_of(const json_t *number, double per_second)
{
    double seconds = json_number_value(number) / per_second;
    return seconds <= 0 || seconds > 1e12 ? 0 : seconds < 1 ? 1 : (int64_t)seconds;
}

static void copy_text(json_t *to, const char *key, json_t *reply, const char *reply_key)
{
    if (member_text(reply, reply_key))
        json_object_set(to, key, member(reply, reply_key));
}

static struct login_tokens claude_tokens(json_t *content)
{
    json_t *login = member(content, "claudeAiOauth");
    return (struct login_tokens){
        .access = member_text(login, "accessToken"),
        .refresh = member_text(login, "refreshToken"),
        .expires = time_of(member(login, "expiresAt"), 1000),
    };
}

static json_t *claude_request(json_t *content)
{
    json_t *login = member(content, "claudeAiOauth");
    cleanup_strv struct strv scopes = { 0 };
    size_t index;
    json_t *scope;
    json_array_foreach (member(login, "scopes"), index, scope)
        if (document_text(scope))
            strv_add(&scopes, document_text(scope));
    cleanup_free char *joined = scopes.count ? strv_join(&scopes, " ") : NULL;
    const char *client = member_text(login, "clientId");
    return json_pack("{ss ss ss ss*}", "grant_type", "refresh_token", "refresh_token",
                     member_text(login, "refreshToken"), "client_id",
                     client ? client : CLAUDE_CLIENT, "scope", joined);
}

static void claude_update(json_t *content, json_t *reply, int64_t now)
{
    json_t *login = member_made(content, "claudeAiOauth");
    copy_text(login, "accessToken", reply, "access_token");
    copy_text(login, "refreshToken", reply, "refresh_token");
    int64_t lifetime = time_of(member(reply, "expires_in"), 1);
    if (lifetime == 0 || lifetime > LONGEST_LIFETIME_S)
        lifetime = USUAL_LIFETIME_S;
    json_object_set_new(login, "expiresAt", json_integer((now + lifetime) * 1000));
}

const struct login_format login_format_claude = {
    .token_host = "platform.claude.com",
    .token_path = "/v1/oauth/token",
    .lock_folder = ".oauth_refresh.lock",
    .tokens = claude_tokens,
    .request = claude_request,
    .update = claude_update,
};

static struct login_tokens codex_tokens(json_t *content)
{
    const char *access = member_text(content, "tokens", "access_token");
    cleanup_json json_t *claims = login_jwt_claims(access);
    return (struct login_tokens){
        .access = access,
        .refresh = member_text(content, "tokens", "refresh_token"),
        .expires = time_of(member(claims, "exp"), 1),
    };
}

static json_t *codex_request(json_t *content)
{
    return json_pack("{ss ss ss}", "grant_type", "refresh_token", "refresh_token",
                     member_text(content, "tokens", "refresh_token"), "client_id", CODEX_CLIENT);
}

static void codex_update(json_t *content, json_t *reply, int64_t now)
{
    static const char *const keys[] = { "id_token", "access_token", "refresh_token" };
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        copy_text(member_made(content, "tokens"), keys[i], reply, keys[i]);
    char text[32];
    struct tm parts;
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){ now }, &parts));
    json_object_set_new(content, "last_refresh", json_string(text));
}

const struct login_format login_format_codex = {
    .token_host = "auth.openai.com",
    .token_path = "/oauth/token",
    .lock_file = "auth.lock",
    .tokens = codex_tokens,
    .request = codex_request,
    .update = codex_update,
};
