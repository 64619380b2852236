name: disks
vars: {count: 1}
steps:
  disk:
    count: ${{ vars.count }}
    decort_disk: {name: "data-${{ item }}", account_name: demo, size: 5}
