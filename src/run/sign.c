/* Signs the cell's commits and tags on the host. The key, the program and its arguments come from
 * the user's own git settings; the cell chooses only what is signed. */
#include "run/sign.h"

#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/signable.h"
#include "policy/policy.h"
#include "record/record.h"
#include "run/door.h"
#include "run/home.h"
#include "run/job.h"

#define GPG_STAND_IN INSIDE_DIR "/bin/riegel-gpg"
#define SSH_STAND_IN INSIDE_DIR "/bin/riegel-ssh-keygen"

enum { MAX_SIGNINGS = 8, SIGNATURE_MAX = 16 * 1024, TIMEOUT_MS = 120 * 1000 };

struct run_sign {
    struct signing {
        struct job *job; /* NULL while the slot is free */
        int caller_fd;
    } slots[MAX_SIGNINGS];
};

static const char *setting_or(const struct run *run, const char *key, const char *otherwise)
{
    const char *value = run_git_user_setting(run, key);
    return value && *value ? value : otherwise;
}

/* ssh-keygen wants a file even for a public key that the agent holds the other half of. */
static char *ssh_key_file(const struct run *run, const char *key, struct error *err)
{
    if (starts_with(key, "~/"))
        return path_join(run->places.home, key + 2);
    if (*key == '/')
        return xstrdup(key);
    const char *literal = starts_with(key, "key::") ? key + strlen("key::") : key;
    if (literal == key && !starts_with(key, "ssh-")) {
        error_set(err, 0, "user.signingkey names no ssh key in your own git settings");
        error_hint(err, "on the host: git config --global user.signingkey ~/.ssh/KEY.pub");
        return NULL;
    }
    if (fs_replace(record_fd(run->record), "signing-key.pub", literal, strlen(literal), 0600) < 0) {
        error_set(err, errno, "cannot write the public key for ssh-keygen");
        return NULL;
    }
    return path_join(record_path(run->record), "signing-key.pub");
}

static int add_ssh_command(const struct run *run, struct strv *argv, struct error *err)
{
    char *key = ssh_key_file(run, setting_or(run, "user.signingkey", ""), err);
    if (!key)
        return -1;
    strv_add(argv, setting_or(run, "gpg.ssh.program", "ssh-keygen"));
    strv_split(argv, "-Y sign -n git -f", ' ');
    strv_push(argv, key);
    return 0;
}

static void add_gpg_command(const struct run *run, struct strv *argv)
{
    strv_add(argv, setting_or(run, "gpg.openpgp.program", setting_or(run, "gpg.program", "gpg")));
    strv_add(argv, "-bsau");
    strv_add(argv, setting_or(run, "user.signingkey", setting_or(run, "user.email", "")));
}

static void on_signed(void *context, const struct job_result *result)
{
    struct signing *signing = context;
    cleanup_fd int caller_fd = signing->caller_fd;
    signing->job = NULL;
    if (result->status == 0 && result->output.left) {
        cleanup_buf struct buf signature = BUF_INIT(SIGNATURE_MAX);
        buf_put(&signature, result->output.at, result->output.left);
        run_door_reply(caller_fd, &signature);
        return;
    }
    struct error err;
    error_set(&err, 0, "signing failed on the host: %s%.*s", result->failure ? result->failure : "",
              (int)result->errors.left, result->errors.left ? (const char *)result->errors.at : "");
    error_hint(&err,
               "the key must be usable without a terminal: unlock it in ssh-agent or gpg-agent");
    run_door_refuse(caller_fd, &err);
}

static int start_signer(struct run *run, struct signing *signing, const char *format,
                        struct cursor payload, struct error *err)
{
    const char *users_format = setting_or(run, "gpg.format", "openpgp");
    if (!streq(format, users_format)) {
        error_set(err, 0, "your own git settings sign with %s", users_format);
        return error_hint(err, "riegel signs with the ssh or OpenPGP key of `git config --global`");
    }
    cleanup_strv struct strv argv = { 0 };
    if (!streq(format, "ssh"))
        add_gpg_command(run, &argv);
    else if (add_ssh_command(run, &argv, err) < 0)
        return -1;
    cleanup_free char *program = spawn_find(&run->places, argv.items[0], err);
    if (!program)
        return -1;

    cleanup_strv struct strv environment = { 0 };
    spawn_environment(&run->places, &environment);
    cleanup_buf struct buf input = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put(&input, payload.at, payload.left);
    const struct job_request request = {
        .spawn = { .path = program,
                   .argv = (const char *const *)argv.items,
                   .envp = (const char *const *)environment.items },
        .input = &input,
        .max_output = SIGNATURE_MAX,
        .with_errors = true,
        .timeout_ms = TIMEOUT_MS,
    };
    signing->job = run_job_start(run, &request, on_signed, signing, err);
    return signing->job ? 0 : -1;
}

static int judge(struct run *run, struct cursor payload, struct error *err)
{
    static const char remedy[] = "start riegel with --sign, or commit with --no-gpg-sign";
    const char *kind = signable_kind(payload);
    bool allowed = kind && run->policy->git.sign;
    cleanup_free char *target = xasprintf("sign %s", kind ? kind : "something else");
    run_record(run, &(struct record_event){ .kind = RECORD_COMMAND,
                                            .decision = allowed ? RECORD_ALLOW : RECORD_DENY,
                                            .target = target,
                                            .rule = "git.sign",
                                            .hint = kind && !allowed ? remedy : NULL });
    if (!kind)
        return error_set(err, 0, "the host signs only commits and tags");
    if (allowed)
        return 0;
    error_set(err, 0, "this run may not sign with your key");
    return error_hint(err, "%s", remedy);
}

static int begin_signing(struct run *run, int caller_fd, struct cursor body, struct error *err)
{
    char format[16];
    if (!cursor_get_string(&body, format, sizeof format) ||
        !(streq(format, "ssh") || streq(format, "openpgp")))
        return error_set(err, 0, "malformed request to sign");
    if (judge(run, body, err) < 0)
        return -1;
    for (struct signing *slot = run->sign->slots; slot < run->sign->slots + MAX_SIGNINGS; slot++) {
        if (!slot->job) {
            slot->caller_fd = caller_fd;
            return start_signer(run, slot, format, body, err);
        }
    }
    return error_set(err, 0, "%d signatures are being made already; try again", MAX_SIGNINGS);
}

static void on_sign(struct run *run, int fd, struct cursor body)
{
    struct error err;
    if (begin_signing(run, fd, body, &err) < 0) {
        run_door_refuse(fd, &err);
        close_fd(&fd);
    }
}

static int prepare(struct run *run, struct error *err)
{
    (void)err;
    run->sign = xcalloc(1, sizeof *run->sign);
    cell_plan_add(&run->plan, CELL_SYMLINK, GPG_STAND_IN, "riegel", 0);
    cell_plan_add(&run->plan, CELL_SYMLINK, SSH_STAND_IN, "riegel", 0);
    run_git_config(run, "gpg.program", GPG_STAND_IN);
    run_git_config(run, "gpg.ssh.program", SSH_STAND_IN);
    /* Git will not try ssh without a key's name. */
    if (streq(setting_or(run, "gpg.format", ""), "ssh"))
        run_git_config(run, "user.signingkey", INSIDE_DIR "/key-on-the-host");
    run_door_on(run, DOOR_SIGN, on_sign);
    return 0;
}

static void finish(struct run *run)
{
    cleanup_free struct run_sign *sign = take_ptr(&run->sign);
    for (size_t i = 0; sign && i < MAX_SIGNINGS; i++) {
        if (sign->slots[i].job) {
            run_job_cancel(sign->slots[i].job);
            close_fd(&sign->slots[i].caller_fd);
        }
    }
}

const struct run_part sign_part = { .prepare = prepare, .finish = finish };
