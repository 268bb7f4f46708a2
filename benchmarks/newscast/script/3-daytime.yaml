- id: how-to
  title: Make It Yourself
  card: true
  stories:
    - id: fishcakes
      half: dev
      topic: A chef shows how to make fishcakes
      shots:
        - who: felix
          strap: true
          say: >-
            Right, today I'm making fishcakes, the way my aunt used to do them in Lisbon. I use
            smoked haddock, but honestly, any white fish will do. Poach it in milk for about four
            minutes, no more. And don't pour that milk away, because it's going in the mash.
        - who: felix
          bed: music
          card: [You will need, 400 g haddock, 600 g potatoes, 2 eggs, 1 lemon]
          say: >-
            Now, here's where most people go wrong. They fry them straight away, and they fall to
            bits. So pop them in the fridge for half an hour first. And instead of breadcrumbs, I
            roll mine in crushed cornflakes. Sounds mad, I know, but you get a much better crunch.
        - who: felix
          say: >-
            Give them three minutes a side, in a hot pan. I never use butter for this, it just
            burns. Serve them with some pickled cucumber, and that's supper for four. They freeze
            beautifully, too. Next week, I'll be tackling a plum tart.
    - id: puncture
      half: unseen
      topic: A mechanic shows how to mend a bicycle puncture
      shots:
        - who: june
          strap: true
          say: >-
            A flat tyre needn't ruin your day. I've been fixing bikes since I was twelve, and I
            promise you, anyone can do this. Take the wheel off, and ease the tyre over the rim. If
            you haven't got levers, the handle of a spoon works fine. Just never use a screwdriver,
            because you'll slice the tube.
        - who: june
          bed: music
          card: [Tyre pressures, Road bike 90 psi, Town bike 60 psi, Mountain bike 30 psi]
          say: >-
            Can't find the hole? Dunk the tube in a bowl of water, and watch for bubbles. Dry it
            off, and rough it up with sandpaper. Then spread the glue, and leave it alone for five
            minutes. That's the bit everybody rushes.
        - who: june
          say: >-
            Before it all goes back together, run your thumb round the inside of the tyre. Nine
            times out of ten, the thorn's still in there. I learned that the hard way, halfway
            across Norway, in the rain.
- id: break-3
  kind: adverts
  stories:
    - id: sintel
      half: unseen
      topic: A trailer for the animated film Sintel
      shots:
        - {play: footage/clips/sintel_trailer.mp4@26, seconds: 26}
    - id: phone
      half: dev
      topic: An advert for the Wren mobile network
      shots:
        - who: woman
          bed: music
          card: [Wren Mobile, 50 GB for £12 a month, Offer code CHIRP]
          say: >-
            Tired of hanging out of the window to get a signal? Wren Mobile reaches 99% of homes,
            and there's no contract, so you can leave whenever you like. We even plant a tree for
            every new customer. Wren. Small bird, big voice.
- id: drama
  title: The Lantern House
  card: true
  stories:
    - id: the-will
      half: dev
      topic: In a drama, Anna learns that her brother Daniel has sold their father's boat
      shots:
        - {who: anna, show: &hall footage/clips/people_one_by_one.mp4@60, say: "Daniel? You're soaked. Where have you been?"}
        - {who: daniel, show: *hall, say: "Down at the harbour. Sit down, Anna. It's about Dad's boat."}
        - {who: anna, show: *hall, say: "What about it?"}
        - {who: daniel, show: *hall, say: "I sold it. This morning."}
        - {who: anna, show: *hall, say: "You did what? Who to?"}
        - {who: daniel, show: *hall, say: "Martin Crowe. He gave me nine thousand for it."}
        - {who: anna, show: *hall, say: "It's worth twice that! He left it to both of us. Why would you do such a thing?"}
        - {who: daniel, show: *hall, say: "Because the bank was going to take the house. We're five months behind. I didn't know how to tell you."}
        - {who: anna, show: *hall, say: "Does Mum know?"}
        - {who: daniel, show: *hall, say: "No. And she mustn't. Not before her operation."}
        - {who: anna, show: *hall, say: "His letters were on board, Daniel. I hid them under the stove."}
        - {who: daniel, show: *hall, say: "Then we'd better hurry. He sails for Ireland at dawn."}
        - {who: anna, show: *hall, bed: music, say: "Get the torch. I'll drive. And don't think for one second that I've forgiven you."}
    - id: the-key
      half: unseen
      topic: In a drama, an inspector questions Edith about a missing painting
      shots:
        - {who: inspector, show: &room footage/clips/people_one_by_one.mp4@130, say: "Sorry to call so late, Edith. When did you last see the painting?"}
        - {who: edith, show: *room, say: "On Friday. I dusted it myself, just before lunch."}
        - {who: inspector, show: *room, say: "And who else has a key to the study?"}
        - {who: edith, show: *room, say: "Only my nephew, Robert. But he's in Canada."}
        - {who: inspector, show: *room, say: "I'm afraid he isn't. He's been staying at the Anchor Hotel all week."}
        - {who: edith, show: *room, say: "That's impossible. He'd have come to see me."}
        - {who: inspector, show: *room, say: "We found this in the flower bed. Do you recognise it?"}
        - {who: edith, show: *room, say: "It's his glove. I knitted it. Oh, the silly boy."}
        - {who: inspector, show: *room, say: "What's the picture worth?"}
        - {who: edith, show: *room, say: "Nothing at all. It's a copy. I sold the real one years ago, to pay for the roof."}
        - {who: inspector, show: *room, say: "Does he know that?"}
        - {who: edith, show: *room, bed: music, say: "Nobody does. Let him find out for himself, Inspector. I shan't be pressing charges."}
- id: interviews
  title: In Conversation
  card: true
  stories:
    - id: lighthouse
      half: dev
      topic: A former lighthouse keeper recalls his years on Gull Rock
      shots:
        - who: clare
          say: >-
            My first guest spent half his life on a rock, eight miles out to sea, and he's just
            written a book about it. Welcome. How on earth did you end up there?
        - who: walter
          strap: true
          say: >-
            By accident, really. I'd trained as a baker, but the flour gave me asthma, and the doctor
            said I needed sea air. So in 1971 I answered an advertisement, and they sent me to Gull
            Rock. I meant to stay one summer. I stayed 27 years.
        - {who: clare, say: "Weren't you dreadfully lonely?"}
        - who: walter
          say: >-
            Never. There were three of us, you see, and if anything I longed to be left alone. What I
            missed was trees. You'd be surprised. I used to dream about them. We passed the time
            playing dominoes, and I taught myself Italian from the radio. The food was the worst of
            it. I can't look at a tin of corned beef to this day.
        - {who: clare, say: "And were you ever frightened?"}
        - who: walter
          say: >-
            Once. A wave came clean through the kitchen window, and that's sixty feet up. The whole
            tower rang like a bell. That same night a Danish trawler hit the reef, and we got all
            seven of them off with a rope. The skipper still sends me a card every Christmas.
        - {who: clare, say: "It's all done by machines now, of course. How do you feel about that?"}
        - who: walter
          say: >-
            Well, they're cheaper, and they don't snore. But a computer can't look out of the window
            and see that somebody's in trouble. I think it was a mistake. That's why I called the
            book The Last Watch. My granddaughter typed it up for me, bless her.
    - id: shoes
      half: unseen
      topic: The founder of a firm that makes shoes from fishing nets tells how it began
      shots:
        - who: arthur
          say: >-
            Our next guest turns rubbish from the sea into running shoes, and she's sold a quarter of
            a million pairs. Where did the idea come from?
        - who: sofia
          strap: true
          say: >-
            From a holiday in Greece. I was snorkelling, and I found a turtle tangled up in an old
            fishing net. It took me an hour to cut her free, and I kept thinking, this stuff is
            incredibly strong. I was a dentist at the time. I knew nothing about shoes.
        - {who: arthur, say: "So how did you pay for it all?"}
        - who: sofia
          say: >-
            Well, fourteen banks turned me down. In the end I sold my flat, and moved into my
            sister's garage. The first batch was a disaster. They squeaked. You could hear people
            coming from the other end of the street. It took us two years to get the soles right.
        - {who: arthur, say: "Your critics say they're too expensive. It's £95 a pair."}
        - who: sofia
          say: >-
            And I understand that. But we make them in Portugal, and we pay people properly. Cheap
            shoes aren't cheap, it's just that someone else is paying. And when yours wear out, you
            post them back, and we grind them up for playground floors.
        - {who: arthur, say: "Would you ever sell the company? And what comes next?"}
        - who: sofia
          say: >-
            No. I had an offer last spring, and I tore it up. Next, it's raincoats, made out of
            broken umbrellas. And if I could tell my younger self one thing, it would be to hire an
            accountant on the very first day.
- id: quiz
  title: Beat the Bell
  card: true
  stories:
    - id: quiz-win
      half: dev
      topic: In a phone-in quiz, Margaret wins the prize with a question on the planets
      shots:
        - {who: leo, bed: music, say: "It's time to play Beat the Bell. Who's on line one?"}
        - {who: woman, show: &host people/portraits_1.mp4@22, bed: noise, say: "Hello, it's Margaret. I'm a piano teacher, and I'm calling from Marlow Bay."}
        - {who: leo, say: "Lovely to have you. For £500, which planet has the most moons?"}
        - {who: woman, show: *host, bed: noise, say: "Oh dear. I want to say Jupiter. No, wait. It's Saturn."}
        - {who: leo, say: "Is the right answer! What will you do with the money?"}
        - {who: woman, show: *host, bed: noise, say: "It's going on a new greenhouse. The old one blew into next door's pond."}
    - id: quiz-loss
      half: unseen
      topic: In a phone-in quiz, Dennis gets Australia's capital wrong
      shots:
        - {who: leo, say: "And on line two, we have Dennis. What do you do, Dennis?"}
        - {who: inspector, show: *host, bed: noise, say: "I sweep chimneys. I'm actually up on a roof at the moment."}
        - {who: leo, say: "Then hold on tight. For the jackpot, what's the capital of Australia?"}
        - {who: inspector, show: *host, bed: noise, say: "Easy. That's Sydney."}
        - {who: leo, say: "Oh, I'm so sorry. It's Canberra. But nobody leaves empty handed, so we're sending you a teapot. That means tomorrow we'll be playing for £1,200."}
- id: interlude
  title: Interlude
  stories:
    - id: music
      half: dev
      topic: Music over a picture of a stream, with no words
      shots:
        - {show: footage/clips/big_buck_bunny_full.mp4@18, bed: music, seconds: 65}
