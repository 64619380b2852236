collections: [vmflow.cloud]
