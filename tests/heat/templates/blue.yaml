parameters: {colour: blue}
