# Where closed distros went. `archives.rs` describes each field.

archived-images:
  - centos:*
  - cuda*:*centos*
  - debian:[89]*
  - debian:1[01]*
  - debian:jessie*
  - debian:stretch*
  - debian:buster*
  - debian:bullseye*
  - ubuntu:*.10
  - ubuntu:?[13579].04
  - ubuntu:artful*
  - ubuntu:cosmic*
  - ubuntu:disco*
  - ubuntu:eoan*
  - ubuntu:groovy*
  - ubuntu:hirsute*
  - ubuntu:impish*
  - ubuntu:kinetic*
  - ubuntu:lunar*
  - ubuntu:mantic*
  - ubuntu:oracular*
  - ubuntu:plucky*
  - ubuntu:questing*

archives:
  - id: centos
    versions: ["6"]
    files: &yum [/etc/yum.repos.d/*.repo]
    stock-sections: &stock ["\nmirrorlist=http://mirrorlist.centos.org", "\nbaseurl=http://mirror.centos.org/"]
    replace:
      - &no-mirror-list ["\nmirrorlist=http://mirrorlist.centos.org", "\n#mirrorlist=http://mirrorlist.centos.org"]
      - ["#baseurl=http://mirror.centos.org/centos/$releasever/", "baseurl=http://vault.centos.org/6.10/"]
  - id: centos
    versions: ["7"]
    files: *yum
    stock-sections: *stock
    replace:
      - *no-mirror-list
      - ["#baseurl=http://mirror.centos.org/", "baseurl=http://mirror.centos.org/"]
      - ["# baseurl=http://mirror.centos.org/", "baseurl=http://mirror.centos.org/"]
      - ["http://mirror.centos.org/centos/$releasever/", &vault7 "https://vault.centos.org/{altarch/}7.9.2009/"]
      - ["http://mirror.centos.org/altarch/$releasever/", *vault7]
      - ["http://mirror.centos.org/$contentdir/$releasever/", *vault7]
      - ["http://mirror.centos.org/", "https://vault.centos.org/"]
    # centos-release-scl would bring dead addresses, but it keeps files that are already there.
    add:
      /etc/yum.repos.d/CentOS-SCLo-scl.repo: |
        [centos-sclo-sclo]
        name=CentOS-7 - SCLo sclo
        baseurl=https://vault.centos.org/{section}/7/sclo/$basearch/sclo/
        skip_if_unavailable=1
        gpgcheck=1
        gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-CentOS-SIG-SCLo
      /etc/yum.repos.d/CentOS-SCLo-scl-rh.repo: |
        [centos-sclo-rh]
        name=CentOS-7 - SCLo rh
        baseurl=https://vault.centos.org/{section}/7/sclo/$basearch/rh/
        skip_if_unavailable=1
        gpgcheck=1
        gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-CentOS-SIG-SCLo
  - id: centos
    versions: ["8"]
    files: *yum
    stock-sections: *stock
    replace:
      - *no-mirror-list
      - ["#baseurl=http://mirror.centos.org/$contentdir/$releasever/", "baseurl=https://vault.centos.org/8.5.2111/"]
      - ["#baseurl=http://mirror.centos.org/", "baseurl=https://vault.centos.org/"]
  - id: debian
    versions: ["9", "10", "11"]
    files: &apt [/etc/apt/sources.list, /etc/apt/sources.list.d/*.list, /etc/apt/sources.list.d/*.sources]
    moves: &debian-moves
      - from: &debian '((cdn-[a-z]+\.)?deb|httpredir|http\.us|ftp[0-9]?(\.[a-z]{2})?)\.debian\.org/debian|(http|cdn)\.debian\.net/debian'
        suites: (jessie|stretch)-updates
      - from: *debian
        suites: (jessie|stretch|buster|bullseye)(-.+)?
        to: archive.debian.org/debian
      - from: 'security(-cdn)?\.debian\.org(/debian-security)?|(cdn-[a-z]+\.)?deb\.debian\.org/debian-security'
        suites: (jessie|stretch|buster)/updates
        to: archive.debian.org/debian-security
      - from: '(cdn-[a-z]+\.)?deb\.debian\.org/debian-debug'
        suites: (stretch|buster|bullseye)-.+
        to: archive.debian.org/debian-debug
      # The archive did not take this suite when support ended, and the images' libc6 comes from it.
      # Later snapshots lack packages that their indexes name.
      - from: 'security(-cdn)?\.debian\.org(/debian-security)?|((cdn-[a-z]+\.)?deb|archive)\.debian\.org/debian-security'
        suites: bullseye-security(/updates)?
        to: snapshot.debian.org/archive/debian-security/20260831T000000Z
    # A release's own suite has no end date.
    expired: &debian-expired '(archive\.debian\.org|snapshot\.debian\.org/archive)/debian[^ ]* (jessie|stretch|buster|bullseye)[-/].+'
  - id: debian
    versions: ["8"]
    files: *apt
    moves: *debian-moves
    expired: *debian-expired
    # Its apt ignores that option of a source, and tells archives apart only by their labels.
    add:
      /etc/apt/apt.conf.d/99-archived-release: |
        Acquire::Min-ValidTime::Debian-Security "2000000000";
        "Acquire::Min-ValidTime::Debian Backports" "2000000000";
  - id: ubuntu
    versions:
      ["14.10", "15.04", "15.10", "16.10", "17.04", "17.10", "18.10", "19.04", "19.10",
       "20.10", "21.04", "21.10", "22.10", "23.04", "23.10", "24.10", "25.04", "25.10"]
    files: *apt
    moves:
      - from: '([a-z0-9.-]+\.)?(archive|security)\.ubuntu\.com/ubuntu|([a-z0-9.-]+\.)?ports\.ubuntu\.com(/ubuntu-ports)?'
        suites: "(utopic|vivid|wily|yakkety|zesty|artful|cosmic|disco|eoan|groovy|hirsute|impish|kinetic|lunar\
          |mantic|oracular|plucky|questing)(-.+)?"
        to: old-releases.ubuntu.com/ubuntu
