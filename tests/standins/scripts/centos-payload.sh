#!/bin/bash
# Fills TREE with the files of CentOS's package NAME.
tree=$1 keys=$2 almalinux=$3 deb=$4 name=$5 architecture=$6
key_folder=etc/pki/rpm-gpg

describe_the_release() {
    mkdir -p usr/lib "$key_folder" etc/yum.repos.d etc/yum/vars
    cat >usr/lib/os-release <<'EOF'
NAME="CentOS Linux"
VERSION="7 (Core)"
ID="centos"
ID_LIKE="rhel fedora"
VERSION_ID="7"
PRETTY_NAME="CentOS Linux 7 (Core)"
EOF
    ln -s ../usr/lib/os-release etc/os-release
    echo 'CentOS Linux release 7.9.2009 (Core)' >etc/centos-release
    ln -s centos-release etc/redhat-release
    ln -s centos-release etc/system-release

    content=centos gpgkey=file:///$key_folder/RPM-GPG-KEY-CentOS-7
    cp "$keys/centos.asc" "$key_folder/RPM-GPG-KEY-CentOS-7"
    if [[ $architecture == ppc64le ]]; then
        content=altarch gpgkey+=$'\n       '"file:///$key_folder/RPM-GPG-KEY-CentOS-SIG-AltArch-7-\$basearch"
        cp "$keys/altarch.asc" "$key_folder/RPM-GPG-KEY-CentOS-SIG-AltArch-7-ppc64le"
    fi
    echo "$content" >etc/yum/vars/contentdir
    echo container >etc/yum/vars/infra
    {
        repository base Base os
        repository updates Updates updates
        repository extras Extras extras
        repository centosplus Plus centosplus enabled=0
    } >etc/yum.repos.d/CentOS-Base.repo
    repository fasttrack fasttrack fasttrack enabled=0 >etc/yum.repos.d/CentOS-fasttrack.repo
    printf '%s\n' '[base-source]' "name=CentOS-\$releasever - Base Sources" \
        "baseurl=http://vault.centos.org/centos/\$releasever/os/Source/" gpgcheck=1 enabled=0 "gpgkey=$gpgkey" \
        >etc/yum.repos.d/CentOS-Sources.repo
}

# repository ID TITLE FOLDER [LINE]
repository() {
    printf '%s\n' "[$1]" "name=CentOS-\$releasever - $2" \
        "mirrorlist=http://mirrorlist.centos.org/?release=\$releasever&arch=\$basearch&repo=$3&infra=\$infra" \
        "#baseurl=http://mirror.centos.org/$content/\$releasever/$3/\$basearch/" \
        gpgcheck=1 "${@:4}" "gpgkey=$gpgkey" ''
}

# collections GROUP FILE COMMENT_MARK: the two real files differ in how they comment out `baseurl`.
collections() {
    mkdir -p etc/yum.repos.d
    cat >"etc/yum.repos.d/$2" <<EOF
[centos-sclo-$1]
name=CentOS-7 - SCLo $1
$3baseurl=http://mirror.centos.org/centos/7/sclo/\$basearch/$1/
mirrorlist=http://mirrorlist.centos.org?arch=\$basearch&release=7&repo=sclo-$1
gpgcheck=1
enabled=1
gpgkey=file:///$key_folder/RPM-GPG-KEY-CentOS-SIG-SCLo

[centos-sclo-$1-testing]
name=CentOS-7 - SCLo $1 Testing
baseurl=http://buildlogs.centos.org/centos/7/sclo/\$basearch/$1/
gpgcheck=0
enabled=0
gpgkey=file:///$key_folder/RPM-GPG-KEY-CentOS-SIG-SCLo
EOF
}

# dnf under yum's name alone, and with yum's settings file.
dress_dnf_as_yum() {
    tar --extract --file "$almalinux/almalinux-8-amd64.tar.gz" ./usr/bin/dnf-3 ./usr/lib/python3/dist-packages/dnf
    mkdir -p etc usr/libexec
    mv usr/bin/dnf-3 usr/libexec/yum
    cat >usr/bin/yum <<'EOF'
#!/bin/sh
exec /usr/libexec/yum --config /etc/yum.conf --setopt=clean_requirements_on_remove=0 --setopt=best=1 "$@"
EOF
    chmod 755 usr/bin/yum
    printf '%s\n' '[main]' "cachedir=/var/cache/yum/\$basearch/\$releasever" keepcache=0 debuglevel=2 \
        logfile=/var/log/yum.log exactarch=1 obsoletes=1 gpgcheck=1 plugins=1 installonly_limit=5 \
        distroverpkg=centos-release tsflags=nodocs >etc/yum.conf
}

cd "$tree" || exit
case $name in
centos-release) describe_the_release ;;
centos-release-scl) collections sclo CentOS-SCLo-scl.repo '# ' ;;
centos-release-scl-rh)
    collections rh CentOS-SCLo-scl-rh.repo '#'
    install -D --mode 644 "$keys/sclo.asc" "$key_folder/RPM-GPG-KEY-CentOS-SIG-SCLo"
    ;;
devtoolset-8-runtime)
    mkdir -p opt/rh/devtoolset-8/root/usr/bin
    echo "export PATH=/opt/rh/devtoolset-8/root/usr/bin:\$PATH" >opt/rh/devtoolset-8/enable
    ;;
lab-sclo-hello) printf '#!/bin/sh\necho hello\n' | install -D /dev/stdin usr/bin/lab-sclo-hello ;;
yum) dress_dnf_as_yum ;;
yum-plugin-versionlock)
    mkdir -p etc/yum/pluginconf.d
    printf '%s\n' '[main]' 'enabled = 1' 'locklist = /etc/yum/pluginconf.d/versionlock.list' \
        >etc/yum/pluginconf.d/versionlock.conf
    touch etc/yum/pluginconf.d/versionlock.list
    ;;
*)
    dpkg-deb --extract "$deb" .
    rm -r usr/share
    ;;
esac
