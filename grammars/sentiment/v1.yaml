description: Sorts a review into two classes, as a bare word with no JSON.
instruction: Give the sentiment of the review.
choice: [positive, negative]
examples:
  - {input: "Sturdy, quiet and easy to clean. I love it.", output: positive}
  - {input: It broke on the second day., output: negative}
max_tokens: 16
