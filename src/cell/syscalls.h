/* The system calls that a cell may make. Any other gets ENOSYS, as on an older kernel.
 *
 * Left out on purpose: mounts, namespaces (setns, and clone3, whose flags a filter cannot read),
 * keyrings, bpf, perf, userfaultfd, io_uring, file handles, modules, clocks, and newer forms of
 * the calls that the broker serves (openat2, fchmodat2, the *xattrat calls). Those in
 * trap/file_calls.h, and those that filter_gen.c names, are not repeated here. */
#pragma once

static const char *const allowed_calls[] = {
    /* descriptors */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close "
    "close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice tee vmsplice "
    "copy_file_range fallocate ftruncate fsync fdatasync sync syncfs sync_file_range fadvise64 "
    "readahead memfd_create eventfd eventfd2 io_setup io_destroy io_submit io_cancel "
    "io_getevents io_pgetevents",
    /* looking at files */
    "stat fstat lstat newfstatat statx statfs fstatfs getdents getdents64 readlink readlinkat "
    "getcwd chdir fchdir umask getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr "
    "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
    /* waiting */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 futex futex_waitv nanosleep clock_nanosleep pause restart_syscall",
    /* memory */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
    "munlockall membarrier remap_file_pages mbind get_mempolicy set_mempolicy pkey_alloc "
    "pkey_free pkey_mprotect",
    /* processes */
    "fork vfork exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid set_tid_address set_robust_list get_robust_list rseq arch_prctl prctl "
    "seccomp personality pidfd_open pidfd_send_signal getrlimit setrlimit prlimit64 getrusage "
    "times",
    /* debuggers, which the pid namespace and Landlock keep to the command's own processes */
    "ptrace process_vm_readv process_vm_writev kcmp",
    /* scheduling */
    "sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam "
    "sched_setparam sched_getscheduler sched_setscheduler sched_get_priority_max "
    "sched_get_priority_min sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set "
    "getcpu",
    /* identity: with one user and no capabilities, these change nothing */
    "getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid "
    "setresuid setresgid setfsuid setfsgid setgroups capget capset",
    /* signals and time */
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 alarm "
    "getitimer setitimer timer_create timer_delete timer_settime timer_gettime timer_getoverrun "
    "timerfd_create timerfd_settime timerfd_gettime clock_gettime clock_getres gettimeofday time",
    /* sockets, within the cell's network namespace */
    "accept accept4 shutdown getsockname getpeername getsockopt setsockopt sendto recvfrom "
    "sendmsg recvmsg sendmmsg recvmmsg",
    /* System V and POSIX IPC, within the cell's IPC namespace */
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr",
    /* the machine */
    "uname sysinfo getrandom",
};
