version: 0.1
log: {level: warn, accesslog: {disabled: true}}
http: {addr: "127.0.0.1:5001", secret: lab}
storage:
  filesystem: {rootdirectory: /var/lib/registry/lab}
