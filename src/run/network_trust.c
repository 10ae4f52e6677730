/* Whom the gateway trusts, and how the programs in a cell come to trust the gateway. */
#include "run/network_parts.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"
#include "cell/image.h"
#include "gateway/keystore.h"
#include "gateway/pem.h"
#include "policy/net.h"

#define CELL_BUNDLE "/etc/riegel-ca.pem"

/* Where distributions keep the system's authorities, and so where programs look without being told.
 */
static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

static const char *const system_keystores[] = {
    "/etc/ssl/certs/java/cacerts",
    "/etc/pki/java/cacerts",
    "/var/lib/ca-certificates/java-cacerts",
};

/* Each is set in the cell. On the host, each names authorities that the user trusts. */
static const char *const variables[] = {
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "NIX_SSL_CERT_FILE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

/* Copies only the certificates: the file may hold a key too, and the cell sees the result. */
static int add_roots(const struct places *places, const char *path, struct buf *out,
                     struct error *err)
{
    cleanup_free char *real = places_resolve(path);
    if (taint_on_way(places, path)) {
        error_set(err, 0, "a cell can write '%s', so it cannot name whom to trust", path);
        return error_hint(err, "move it out of the workspace, such as into '%s'; " TAINT_WAY_BACK,
                          places->config_dir);
    }
    cleanup_buf struct buf text = BUF_INIT(GATEWAY_MAX_TRUST_BYTES / 2);
    if (fs_read(AT_FDCWD, real, &text) < 0) {
        error_set(err, errno, "cannot read '%s'", path);
        return error_hint(err, "correct or remove its entry in network.ca");
    }
    if (pem_copy_certificates(buf_cursor(&text), out))
        return out->overflow ? error_set(err, EFBIG, "cannot use '%s'", path) : 0;
    error_set(err, 0, "'%s' holds no PEM certificate", path);
    return error_hint(err, "convert it: openssl x509 -inform der -in FILE -out FILE.pem");
}

static bool is_system_bundle(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++)
        if (streq(path, system_bundles[i]))
            return true;
    return false;
}

int network_read_extra_roots(struct run *run, struct error *err)
{
    POLICY_FOREACH (rule, &run->policy->network.ca)
        if (add_roots(&run->places, rule->text, &run->network->extra_roots, err) < 0)
            return error_wrap(err, "network.ca");
    return 0;
}

/* A variable that names nothing usable is passed over, as most programs do. */
static void put_environment_roots(const struct run *run, struct buf *out)
{
    cleanup_strv struct strv seen = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(variables) && !policy_lock_on(run->policy, "network.ca");
         i++) {
        const char *value = getenv(variables[i]);
        cleanup_free char *path = value && *value == '/' ? path_clean("/", value) : NULL;
        struct error passed_over;
        if (path && !is_system_bundle(path) && !strv_contains(&seen, path) &&
            add_roots(&run->places, path, out, &passed_over) == 0)
            strv_add(&seen, path);
    }
}

void network_put_roots(const struct run *run, struct buf *out)
{
    buf_put(out, run->network->extra_roots.data, run->network->extra_roots.length);
    put_environment_roots(run, out);
    cleanup_buf struct buf text = BUF_INIT(GATEWAY_MAX_TRUST_BYTES / 2);
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles) && !text.length; i++)
        if (fs_read_trusted(system_bundles[i], &text) < 0)
            buf_reset(&text);
    pem_copy_certificates(buf_cursor(&text), out);
}

/* Whether the cell may meet a certificate that is not the gateway's. If not, it is spared the
 * system's bundle, which costs each new process tens of milliseconds to load. */
static bool sees_real_certificates(const struct policy *policy)
{
    const struct policy_list *lists[] = { &policy->network.allow, &policy->network.ask };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        POLICY_FOREACH (rule, lists[i])
            if (rule->net->protocol != NET_HTTP)
                return true;
    return policy->network.forward.count > 0;
}

/* Where a path leads in the image, if the cell has that file; else NULL. An image's symlink may
 * point anywhere, such as at another of the plan's files. */
static char *find_in_image(const struct run *run, const char *path)
{
    cleanup_free char *real = run->image ? image_resolve(run->image, path) : NULL;
    const struct cell_mount *mount = real ? cell_plan_covering(&run->plan, real) : NULL;
    return mount && mount->kind == CELL_IMAGE && !streq(mount->target, real) ? take_ptr(&real)
                                                                             : NULL;
}

/* The same for a file of the host's that the cell can read and not write. */
static char *find_on_host(const struct run *run, const char *path)
{
    if (access(path, F_OK) < 0)
        return NULL;
    cleanup_free char *real = places_resolve(path);
    const struct cell_mount *mount = cell_plan_covering(&run->plan, real);
    bool shown = (!run->image && path_within(real, "/etc")) ||
                 (mount && mount->kind == CELL_BIND && !(mount->flags & CELL_WRITABLE) &&
                  !taint_at(&run->places, real));
    return shown ? take_ptr(&real) : NULL;
}

/* Adds the real path of an existing file, once. */
static void find(const struct run *run, const char *path, struct strv *found)
{
    cleanup_free char *real = find_in_image(run, path);
    if (!real)
        real = find_on_host(run, path);
    if (real && !strv_contains(found, real))
        strv_push(found, take_ptr(&real));
}

static void cover(struct run *run, const struct strv *paths, const struct buf *content)
{
    for (size_t i = 0; i < paths->count; i++)
        cell_plan_file(&run->plan, paths->items[i], content->data, content->length, CELL_OPTIONAL);
}

static char *find_java(const struct run *run)
{
    struct error none;
    cleanup_free char *own = run->image ? image_find_program(run->image, "java") : NULL;
    cleanup_free char *hosts = own ? NULL : spawn_find(&run->places, "java", &none);
    return own ? image_resolve(run->image, own) : hosts ? places_resolve(hosts) : NULL;
}

/* Java reads no variable without announcing it on stderr, only its own store. */
static void plan_keystores(struct run *run, const struct buf *bundle)
{
    static const char *const in_home[] = { "lib/security/cacerts", "jre/lib/security/cacerts" };
    cleanup_strv struct strv paths = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(system_keystores); i++)
        find(run, system_keystores[i], &paths);
    cleanup_strv struct strv homes = { 0 };
    const char *java_home = cell_plan_getenv(&run->plan, "JAVA_HOME");
    if (java_home && *java_home == '/')
        strv_push(&homes, path_clean("/", java_home));
    cleanup_free char *java = find_java(run);
    if (java)
        strv_push(&homes, path_clean(java, "../.."));
    for (size_t i = 0; i < homes.count; i++) {
        for (size_t j = 0; j < ARRAY_SIZE(in_home); j++) {
            cleanup_free char *path = path_join(homes.items[i], in_home[j]);
            find(run, path, &paths);
        }
    }
    cleanup_buf struct buf store = BUF_INIT(GATEWAY_MAX_TRUST_BYTES);
    if (paths.count)
        keystore_put(&store, buf_cursor(bundle));
    cover(run, &paths, &store);
}

static bool user_sets(const struct policy *policy, const char *variable)
{
    POLICY_FOREACH (rule, &policy->env.set)
        if (streq(rule->text, variable))
            return true;
    return false;
}

void network_plan_trust(struct run *run, const struct authority *authority)
{
    cleanup_buf struct buf bundle = BUF_INIT(GATEWAY_MAX_TRUST_BYTES);
    buf_put(&bundle, authority->certificate.at, authority->certificate.left);
    if (sees_real_certificates(run->policy))
        network_put_roots(run, &bundle);

    cell_plan_file(&run->plan, CELL_BUNDLE, bundle.data, bundle.length, 0);
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        if (!user_sets(run->policy, variables[i]))
            cell_plan_setenv(&run->plan, variables[i], CELL_BUNDLE);

    cleanup_strv struct strv bundles = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++)
        find(run, system_bundles[i], &bundles);
    /* An image may have no authorities at all. */
    if (run->image && bundles.count == 0)
        cell_plan_add(&run->plan, CELL_SYMLINK, system_bundles[0], CELL_BUNDLE, 0);
    cover(run, &bundles, &bundle);
    plan_keystores(run, &bundle);

    /* For programs that look a certificate up by its hash. */
    static const char certificates[] = "/etc/ssl/certs";
    cleanup_free char *folder =
        run->image ? image_resolve(run->image, certificates) : places_resolve(certificates);
    cleanup_free char *hashed =
        xasprintf("%s/%s.0", folder ? folder : certificates, authority->subject_hash);
    if (path_within(hashed, "/etc"))
        cell_plan_add(&run->plan, CELL_SYMLINK, hashed, CELL_BUNDLE, 0);
}
