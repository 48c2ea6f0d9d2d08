# Where distros keep the packages that have left their mirrors. `fetch/snapshots.rs` describes each field.
# Mirrors have any host name, so an address is known by its path.

- path: /(?<archive>debian|debian-security)/(?<file>pool/.+[.]deb)$
  places: ["https://archive.debian.org/${archive}/${file}"]
  debian-snapshot: https://snapshot.debian.org

- path: /ubuntu(-ports)?/(?<folder>pool/.+)/(?<name>[^/]+[.]deb)$
  places:
    - https://launchpad.net/ubuntu/+archive/primary/+files/${name}
    - https://old-releases.ubuntu.com/ubuntu/${folder}/${name}

- path: /centos/(?<file>([678][.][0-9.]+|8-stream)/.+[.]rpm)$
  places: ["https://vault.centos.org/${file}"]

# Only Rocky Linux sorts packages into folders by their first letter.
- path: /(?<major>8|9|10)([.](?<minor>[0-9]+))?/(?<file>[A-Za-z]+/[^/]+/os/Packages/[^/]/[^/]+[.]rpm)$
  places:
    - https://dl.rockylinux.org/pub/rocky/${major}/${file}
    - https://dl.rockylinux.org/vault/rocky/${major}.{minor}/${file}

- path: /(?<major>8|9|10)([.](?<minor>[0-9]+))?/(?<file>[A-Za-z]+/[^/]+/os/Packages/[^/]+[.]rpm)$
  places:
    - https://repo.almalinux.org/almalinux/${major}/${file}
    - https://vault.almalinux.org/${major}.{minor}/${file}
