# Where common images keep their data. Each folder and VOLUME was read from the Dockerfile that is named
# above it. `Image` in images.rs explains the keys.

# docker-library/postgres@6edb0a8c4d: 17/bookworm/Dockerfile
# postgis/docker-postgis@51b3555: 17-3.5/Dockerfile
- names: [postgres, postgis/postgis]
  until: 17
  folder: /var/lib/postgresql/data
  volumes: [/var/lib/postgresql/data]
  programs: [postgres, docker-entrypoint.sh]
  variables: [PGDATA]
  flags: [-D]
  hints: [data_directory, data-directory, config_file, config-file, "-D/"]
  config: [/etc/postgresql]

# docker-library/postgres@6edb0a8c4d: 18/bookworm/Dockerfile
# postgis/docker-postgis@51b3555: 18-3.6/Dockerfile
- names: [postgres, postgis/postgis]
  from: 18
  folder: "/var/lib/postgresql/{major}/docker"
  volumes: [/var/lib/postgresql]
  programs: [postgres, docker-entrypoint.sh]
  variables: [PGDATA]
  flags: [-D]
  hints: [data_directory, data-directory, config_file, config-file, "-D/"]
  config: [/etc/postgresql]

# docker-library/mysql@7f30fdb: 8.4/Dockerfile.oracle
- names: [mysql]
  folder: /var/lib/mysql
  volumes: [/var/lib/mysql]
  programs: [mysqld, docker-entrypoint.sh]
  flags: [--datadir, -h]
  hints: [datadir, defaults-, defaults_, data-home, data_home, MYSQL_HOME, "-h/"]
  config: [/etc/my.cnf, /etc/my.cnf.d, /etc/mysql, /usr/etc/my.cnf]

# MariaDB/mariadb-docker@1b6429b: 11.4/Dockerfile
- names: [mariadb]
  folder: /var/lib/mysql
  volumes: [/var/lib/mysql]
  programs: [mariadbd, mysqld, docker-entrypoint.sh]
  flags: [--datadir, -h]
  hints: [datadir, defaults-, defaults_, data-home, data_home, MYSQL_HOME, MARIADB_HOME, "-h/"]
  config: [/etc/my.cnf, /etc/my.cnf.d, /etc/mysql]

# docker-library/mongo@2c69a57b9: 8.0/Dockerfile
- names: [mongo]
  folder: /data/db
  volumes: [/data/db]
  programs: [mongod, docker-entrypoint.sh]
  flags: [--dbpath]
  hints: [dbpath, conf, -f, inMemory]

# redis/docker-library-redis@e5650da9: 7.4/debian/Dockerfile
- names: [redis]
  folder: /data
  volumes: [/data]
  programs: [redis-server, docker-entrypoint.sh]
  flags: [--dir]
  hints: ["/", conf, sentinel]

# valkey-io/valkey-container@ae6141e: 8.0/debian/Dockerfile
- names: [valkey/valkey]
  folder: /data
  volumes: [/data]
  programs: [valkey-server, docker-entrypoint.sh]
  flags: [--dir]
  hints: ["/", conf, sentinel, VALKEY_EXTRA_FLAGS]

# docker-library/rabbitmq@9193c1d: Dockerfile-ubuntu.template
- names: [rabbitmq]
  folder: /var/lib/rabbitmq/mnesia
  volumes: [/var/lib/rabbitmq]
  programs: [rabbitmq-server, docker-entrypoint.sh]
  variables: [RABBITMQ_MNESIA_BASE]
  hints: [mnesia, data_dir, quorum_dir, stream_dir, CONF_ENV_FILE, CONFIG_FILE, SYS_PREFIX]
  config: [/etc/rabbitmq]

# docker-library/cassandra@7b9da8f: Dockerfile.template
- names: [cassandra]
  from: 3
  folder: /var/lib/cassandra
  volumes: [/var/lib/cassandra]
  programs: [cassandra, docker-entrypoint.sh]
  hints: [storagedir, cassandra.config, data_file_directories, CASSANDRA_CONF, CASSANDRA_HOME, CASSANDRA_INCLUDE]
  config: [/etc/cassandra, /opt/cassandra]

# elastic/dockerfiles@0bbe2f0: elasticsearch/Dockerfile
- names: [elasticsearch, elasticsearch/elasticsearch]
  from: 7
  folder: /usr/share/elasticsearch/data
  programs: [eswrapper, elasticsearch, docker-entrypoint.sh]
  hints: [path.data, path_data, path.conf, path_conf, path.home, path_home]
  config: [/usr/share/elasticsearch/config]

# opensearch-project/opensearch-build@4372bf71a: docker/release/dockerfiles/opensearch.al2023.dockerfile
- names: [opensearchproject/opensearch]
  folder: /usr/share/opensearch/data
  programs: [opensearch, opensearch-docker-entrypoint.sh]
  hints: [path.data, path_data, path.conf, path_conf, path.home, path_home]
  config: [/usr/share/opensearch/config]

# influxdata/influxdata-docker@d457cb9: influxdb/1.12/Dockerfile
- names: [influxdb]
  from: 1
  until: 1
  folder: /var/lib/influxdb
  volumes: [/var/lib/influxdb]
  programs: [influxd, entrypoint.sh]
  hints: [_DIR, config, backup, restore]
  config: [/etc/influxdb, /root/.influxdb]

# influxdata/influxdata-docker@d457cb9: influxdb/2.7/Dockerfile
- names: [influxdb]
  from: 2
  until: 2
  folder: /var/lib/influxdb2
  volumes: [/var/lib/influxdb2]
  programs: [entrypoint.sh]
  hints: [engine-path, engine_path, bolt-path, bolt_path, INFLUXD_CONFIG_PATH, --store, INFLUXD_STORE]
  config: [/etc/influxdb2]

# ClickHouse/ClickHouse@0077b8c341: docker/server/Dockerfile.ubuntu
- names: [clickhouse/clickhouse-server]
  folder: /var/lib/clickhouse
  volumes: [/var/lib/clickhouse]
  programs: [entrypoint.sh]
  hints: [--path, config]
  config: [/etc/clickhouse-server]

# prometheus/prometheus@d15adb9ad7: Dockerfile
- names: [prom/prometheus, prometheus/prometheus]
  folder: /prometheus
  volumes: [/prometheus]
  programs: [prometheus]
  flags: [--storage.tsdb.path]
  hints: [agent, storage.local]

# neo4j/docker-neo4j@9df98ef: docker-image-src/5/coredb/Dockerfile-trixie
- names: [neo4j]
  from: 4
  folder: /data
  volumes: [/data]
  programs: [neo4j, docker-entrypoint.sh]
  hints: [directories_data, directories_transaction, NEO4J_CONF, NEO4J_HOME, EXTENSION_SCRIPT]
  config: [/conf, /var/lib/neo4j/conf, /var/lib/neo4j/data]

# apache/couchdb-docker@4c82ee0: 3.5.1/Dockerfile
- names: [couchdb]
  from: 2
  folder: /opt/couchdb/data
  volumes: [/opt/couchdb/data]
  programs: [couchdb, docker-entrypoint.sh]
  hints: [couch_ini, COUCHDB_INI_FILES, COUCHDB_ARGS_FILE, database_dir]
  config: [/opt/couchdb/etc, /opt/nouveau]

# 31z4/zookeeper-docker@52a8364: 3.9.4/Dockerfile
- names: [zookeeper]
  folder: /data
  also: /datalog
  volumes: [/data]
  programs: [zkServer.sh, docker-entrypoint.sh]
  variables: [ZOO_DATA_DIR]
  hints: [dataDir, .cfg, --config, ZOO_CONF_DIR, ZOOCFG]
  config: [/conf]

# jenkinsci/docker@ab3f5e0a: debian/Dockerfile
- names: [jenkins/jenkins]
  folder: /var/jenkins_home
  volumes: [/var/jenkins_home]
  programs: [jenkins.sh]
  variables: [JENKINS_HOME]
  hints: [-DJENKINS_HOME, -DHUDSON_HOME]

# bitnami/containers@0293904cf4: bitnami/postgresql/17/debian-12/Dockerfile
- names: [bitnami/postgresql, bitnamilegacy/postgresql]
  from: 12
  folder: /bitnami/postgresql/data
  volumes: [/bitnami/postgresql]
  programs: [run.sh, entrypoint.sh]
  variables: [PGDATA]
  hints: [_DATA_DIR, POSTGRESQL_VOLUME_DIR, PGDATA_FILE, POSTGRESQL_EXTRA_FLAGS]
  config: [/bitnami/postgresql/conf, /opt/bitnami/postgresql/conf]
