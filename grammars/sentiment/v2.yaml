description: Adds `neutral`. A mask forces some answer, so v1 calls a plain statement positive or negative.
instruction: Give the sentiment of the review.
choice: [positive, negative, neutral]
examples:
  - {input: "Sturdy, quiet and easy to clean. I love it.", output: positive}
  - {input: It broke on the second day., output: negative}
  - {input: The box holds two cables and a manual., output: neutral}
  - {input: I bought it in March., output: neutral}
max_tokens: 16
