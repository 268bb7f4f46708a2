- id: films
  title: Short Reels
  card: true
  stories:
    - id: tears-of-steel
      half: dev
      topic: The opening of Tears of Steel, in which a couple quarrel on a bridge
      shots:
        - who: clare
          say: Our first film was shot in Amsterdam, and it begins with a break up that goes very badly indeed.
        - {play: footage/clips/tears_of_steel_opening.mp4@24, bed: music, seconds: 61}
    - id: elephants-dream
      half: unseen
      topic: The opening of Elephants Dream, in which an old man leads a young one through a machine
      shots:
        - who: clare
          say: Next, two travellers are lost inside an enormous machine, and only one of them believes in it.
        - play: footage/clips/elephants_dream_opening.mp4@9
          seconds: 57
          subtitles: footage/labels/elephants_dream_opening.captions.en.vtt
    - id: his-girl-friday
      half: dev
      topic: A moment from His Girl Friday, in which Hildy asks for the boss
      shots:
        - play: footage/clips/his_girl_friday.mp4@0
          seconds: 6.1
          subtitles: footage/labels/his_girl_friday.en.vtt
    - id: rooftops
      half: dev
      topic: An animated girl climbs over the roofs of a town, from Sintel
      shots:
        - {play: footage/clips/sintel_excerpt.mp4@0, seconds: 26}
    - id: bunny
      half: unseen
      topic: A cartoon rabbit wakes, smells flowers and finds an apple, with no words
      shots:
        - {play: footage/clips/big_buck_bunny_full.mp4@50, seconds: 45}
- id: readings
  title: Read Aloud
  card: true
  stories:
    - id: readers-1
      half: unseen
      topic: Three readers take turns with lines on poisoning, Zarathustra and a former shop boy
      shots:
        - show: people/signers_1.mp4@1
          recording: people/readers_1.opus
          turns: [
            [0.25, 2.31, 4], [2.63, 10.93, 28], [10.93, 13.76, 37], [14.02, 21.44, 52],
            [21.69, 26.71, 65], [27.0, 33.16, 84], [33.31, 37.45, 100], [37.89, 40.61, 109],
            [40.95, 57.89, 145], [58.39, 60.54, 153], [60.86, 65.09, 164], [65.34, 67.06, 169],
            [67.45, 75.36, 193], [75.7, 82.28, 211]]
    - id: readers-2
      half: dev
      topic: Four readers take turns with lines on lobsters, the Hebrews in Egypt and post-mortems
      shots:
        - show: people/signers_2.mp4@7
          recording: people/readers_2.opus
          turns: [
            [0.25, 3.88, 10], [4.13, 6.19, 13], [6.69, 10.79, 22], [11.07, 14.88, 34],
            [15.23, 20.84, 51], [21.34, 31.16, 75], [31.45, 38.47, 96], [38.72, 47.5, 119],
            [47.81, 50.01, 125], [50.34, 61.46, 165], [61.54, 65.64, 171], [65.77, 72.42, 188],
            [72.92, 90.31, 231], [90.81, 104.83, 281], [105.27, 108.61, 289], [108.61, 114.41, 312]]
    - id: addresses
      half: unseen
      topic: Four politicians speak for a few seconds each
      shots:
        - {play: people/addresses_1.mp4@0, seconds: 16}
- id: nature
  title: Wild Week
  card: true
  stories:
    - id: otters
      half: dev
      topic: Otters return to the River Wend
      shots:
        - who: arthur
          bed: music
          show: footage/clips/big_buck_bunny_full.mp4@13
          say: >-
            For forty years, there wasn't a single otter on the River Wend. Waste from a leather
            works had killed the fish, and the otters simply starved. But the works closed, the
            trout crept back, and last April, a schoolgirl walking her dog noticed some footprints
            in the mud. Hidden cameras have since counted eleven animals. This year, one female has
            raised three cubs under the roots of a willow. Oddly enough, they're born afraid of
            water, and she has to drag them in by the scruff of the neck.
        - who: priya
          bed: noise
          say: >-
            The biggest danger now is traffic. When the river's high, they won't swim under bridges,
            so they cross the road instead. Volunteers are bolting wooden ledges to the arches, to
            give them a dry way through. If you'd like to spot one, come at dusk, keep downwind, and
            leave the dog at home.
    - id: bats
      half: unseen
      topic: Rare bats in a church hold up repairs to its roof
      shots:
        - who: clare
          bed: music
          show: footage/clips/sintel_excerpt.mp4@21
          say: >-
            The congregation of Saint Luke's has some unusual neighbours. About 300 horseshoe bats
            are living in the bell tower, and it's thought to be the largest colony in the county.
            Each one weighs no more than a pencil, yet it can eat three thousand midges in a night.
            They were discovered by an electrician, who'd gone up to mend the clock. Because they're
            protected by law, the bells have been silent since June, and weddings make do with a
            recording.
        - who: tom
          bed: noise
          say: >-
            The vicar, Alan Brooks, is taking it well. He says they're the only members of his flock
            who turn up every night. But the droppings are ruining the organ, which has had to be
            wrapped in plastic. The plan is to build them a heated loft, over the village hall, and
            hope that they take the hint.
- id: council
  title: Open Meeting
  card: true
  stories:
    - id: meeting
      half: dev
      topic: Several people talk over each other in a meeting
      shots:
        - {show: footage/clips/people_one_by_one.mp4@1, recording: people/meeting_2.opus, seconds: 60}
- id: money
  title: Your Money
  card: true
  stories:
    - id: scam
      half: unseen
      topic: A warning about text messages that pretend to be about a parcel
      headline: Parcel scam warning
      shots:
        - who: owen
          say: >-
            If you get a text about a missed parcel, be careful. It asks for a small fee, but what
            the criminals really want is your card number. A day or two later they ring up,
            pretending to be from your bank, and tell you to move your savings. One widow in Westmere
            lost £23,000 that way. Remember, a real bank will never ask you to do that. Hang up, wait
            ten minutes, and call back from a different phone. Surprisingly, it's people under thirty
            who fall for it most often.
    - id: heating
      half: dev
      topic: Ways to spend less on heating
      headline: Cut your heating bill
      shots:
        - who: mara
          say: >-
            Now, a viewer has written in to ask whether it's cheaper to leave the heating on low all
            day. I'm afraid that's a myth. Only heat the house when you're in it. Turning the
            thermostat down by one degree saves the average family about £90 a year. Kitchen foil
            behind the radiators helps a little, too. And pensioners can claim a grant for loft
            insulation, but do hurry, because applications close on the 30th of June.
- id: break-5
  kind: adverts
  stories:
    - id: opticians
      half: unseen
      topic: An advert for Hawkins opticians
      shots:
        - who: man
          bed: music
          card: [Hawkins Opticians, Eye tests £15, 42 Castle Road]
          say: >-
            Waved at a post box lately? It might be time for a visit to Hawkins. Buy one pair of
            glasses, and the second is on us. And if you're over sixty, we'll come to your home.
    - id: museum
      half: dev
      topic: An advert for a shipwreck exhibition at the Maritime Museum
      shots:
        - who: woman
          bed: music
          card: [Maritime Museum, Treasures of the Deep, Adults £8.50]
          say: >-
            She sank in 1784, with a fortune in silver. Now, for the first time, see what the divers
            brought up from the wreck of the Silver Heron. At the Maritime Museum, until the end of
            September. Closed on Mondays.
