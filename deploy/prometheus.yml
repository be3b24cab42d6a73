scrape_configs:
  - job_name: reaxis
    scrape_interval: 5s
    static_configs:
      - targets: ["server:9090"]
