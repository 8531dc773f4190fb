heat:
  toast.set:
    - value: high
