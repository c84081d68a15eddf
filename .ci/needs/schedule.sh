# The schedulers' own checkers. crontab is unpacked off the PATH and only ever run as `crontab -n`,
# so that no test can install a job.
need systemd-analyze systemd
export TEST_CRONTAB="$PWD/.venv/cron/usr/bin/crontab"
if [ ! -x "$TEST_CRONTAB" ]; then
    # No command has this name, so the package lists are fetched. The package makes crontab's group.
    need cron-daemon-common cron-daemon-common
    (cd .venv && apt-get download -qq cron && dpkg -x cron_*.deb cron && rm cron_*.deb)
fi
